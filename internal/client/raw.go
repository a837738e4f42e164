package client

import (
	"context"
	"net"
	"net/http"
)

// Raw is a socket that is ready for its first call, for a caller that encodes calls itself.
type Raw struct {
	net.Conn
	// Transport and Protocol are what must be written to it.
	Transport Transport
	Protocol  Protocol
	// Header goes with each request, if the transport is HTTP.
	Header http.Header
}

// DialRaw opens another socket to the same gateway. It is safe to call from several goroutines.
func (c *Conn) DialRaw(ctx context.Context) (*Raw, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", c.options.Address)
	if err != nil {
		return nil, &UnreachableError{c.options.Address, err}
	}
	return &Raw{Conn: conn, Transport: c.options.Transport, Protocol: c.options.Protocol}, nil
}
