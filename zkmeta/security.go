package zkmeta

import "encoding/json"

// formatWithUsers is that of a tree whose cluster needs a login. It makes a release that has none refuse to join.
const formatWithUsers = 2

// Security is what the nodes of a cluster must agree on.
type Security struct {
	// Key is the fingerprint of the key by which nodes know each other, if they have one.
	Key string `json:"key,omitempty"`
	// Users says that clients must be known users, and Certificates that they need only a certificate.
	Users        bool `json:"users,omitempty"`
	Certificates bool `json:"certificates,omitempty"`
}

// RequireUsers notes for good that no node may let everybody in, not even the first to start after an outage.
func (s *Session) RequireUsers(clusterID string) error {
	content, err := json.Marshal(storedCluster{Format: formatWithUsers, ID: clusterID, Users: true})
	if err == nil {
		_, err = s.conn.Set(s.path(clusterNode), content, -1)
	}
	return s.explain(err)
}
