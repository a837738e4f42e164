package wire

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

// patientServer's "wait" is an echo that waits for release, and tells stopped if its client goes before.
func patientServer() (s *Server, release chan struct{}, stopped chan error) {
	release, stopped = make(chan struct{}), make(chan error, 1)
	return newTestServer(0, map[string]Method{"wait": func(ctx context.Context, call *Call) error {
		select {
		case <-release:
			return echo(ctx, call)
		case <-call.Wanted().Done():
			stopped <- context.Cause(call.Wanted())
			return context.Cause(call.Wanted())
		}
	}}), release, stopped
}

func TestACallStopsWhenItsClientHasGoneButNotWhenThatHasHalfClosed(t *testing.T) {
	t.Parallel()
	s, release, stopped := patientServer()
	s.config.StallTimeout = time.Hour
	address := serveTCP(t, s)
	var waiting []*client
	for _, f := range forms {
		waiting = append(waiting, dial(t, f, address).call("wait"))
		must(t, waiting[len(waiting)-1].conn.(*net.TCPConn).CloseWrite())
	}
	must(t, dial(t, plain, address).call("wait").conn.Close())
	t.Log(<-stopped)
	close(release)
	for _, c := range waiting {
		c.expectEcho(1)
	}
}

func TestAHalfClosedClientIsNotServedForEver(t *testing.T) {
	t.Parallel()
	s, _, _ := patientServer()
	s.config.StallTimeout = time.Millisecond
	c := dial(t, plain, serveTCP(t, s)).call("wait")
	must(t, c.conn.(*net.TCPConn).CloseWrite())
	c.expectException(thrift.INTERNAL_ERROR, "--stall-timeout")
}
