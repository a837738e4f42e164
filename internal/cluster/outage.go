package cluster

import (
	"context"
	"math/rand/v2"
	"slices"

	"shingle/internal/stats"
	"shingle/zkmeta"
)

// nobodyHasStorage tells an outage of HDFS, which is waited out, from a node that is cut off from it and should make
// way for others.
func (n *Node) nobodyHasStorage() bool {
	if n.closing.Load() {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(n.view.Members()), func(m zkmeta.Member) bool {
		return m.Name == n.config.Name || !m.Roles.Master && !m.Roles.RegionServer
	})
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	for _, i := range rand.Perm(len(others))[:min(len(others), maxWitnesses)] {
		report, err := n.peers.Peer(others[i].Name).Report(ctx, stats.Ask{LoadOnly: true})
		if err == nil && report.HDFS != nil && !report.HDFS.NamenodeAway {
			return false
		}
	}
	return true
}
