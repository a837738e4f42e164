package web

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

// crowd bounds the port's connections, which need no login and take file descriptors that the store needs.
// It refuses no newcomer, since that may be a probe: the address that holds the most gives up its oldest.
type crowd struct {
	mu      sync.Mutex
	members []member // The oldest first.
}

type member struct {
	conn *sniffed
	host string
}

func (c *crowd) note(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		if c.members = append(c.members, member{conn.(*sniffed), host}); len(c.members) > maxConnections {
			c.makeRoom()
		}
	case http.StateClosed:
		c.members = slices.DeleteFunc(c.members, func(m member) bool { return m.conn == conn })
	default:
	}
}

func (c *crowd) makeRoom() {
	held, most := map[string]int{}, 0
	for _, m := range c.members {
		held[m.host]++
		most = max(most, held[m.host])
	}
	i := slices.IndexFunc(c.members, func(m member) bool { return held[m.host] == most })
	_ = c.members[i].conn.Conn.Close() // Beneath any TLS, which would wait to say goodbye.
	c.members = slices.Delete(c.members, i, i+1)
}
