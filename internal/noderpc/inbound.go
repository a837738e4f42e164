package noderpc

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	frameHeaderSize = 4
	// A request of up to freeRequestSize never waits, so neither do pings and the master's orders.
	freeRequestSize = 256 << 10
	// requestCopies is how often a request is in memory: in a buffer that doubles, decoded, and in storage's batch.
	requestCopies = 4
	// maxMemoryWait is well within maxCallTime. After it a request goes ahead, since a gateway would only send it again.
	maxMemoryWait = 20 * time.Second
)

// requestMemory bounds the large requests that other nodes have in this one at once. Nil sets no bound.
type requestMemory struct {
	*semaphore.Weighted
	total int64
}

func newRequestMemory(total int64) *requestMemory {
	if total == 0 {
		return nil
	}
	return &requestMemory{semaphore.NewWeighted(total), total}
}

// inbound is a connection from another node. It holds a large request back, in the socket, until there is memory for it.
// Requests and replies alternate, so the first bytes after a write are a frame's length.
type inbound struct {
	net.Conn
	ctx      context.Context
	memory   *requestMemory
	held     int64
	answered bool
}

func (in *inbound) Read(into []byte) (int, error) {
	if !in.answered || in.memory == nil {
		return in.Conn.Read(into)
	}
	in.answered = false
	n, err := io.ReadAtLeast(in.Conn, into, frameHeaderSize)
	if err == nil {
		in.await(int64(binary.BigEndian.Uint32(into)))
	}
	return n, err
}

func (in *inbound) await(size int64) {
	if size <= freeRequestSize {
		return
	}
	ctx, cancel := context.WithTimeout(in.ctx, maxMemoryWait)
	defer cancel()
	if needed := min(size*requestCopies, in.memory.total); in.memory.Acquire(ctx, needed) == nil {
		in.held = needed
	}
}

func (in *inbound) Write(data []byte) (int, error) {
	in.release()
	in.answered = true
	return in.Conn.Write(data)
}

func (in *inbound) release() {
	if in.held > 0 {
		in.memory.Release(in.held)
		in.held = 0
	}
}

// SyscallConn is how the generated processors see that a caller has hung up, and end its call. It looks beneath any TLS.
func (in *inbound) SyscallConn() (syscall.RawConn, error) {
	conn := in.Conn
	if secure, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secure.NetConn()
	}
	return conn.(syscall.Conn).SyscallConn()
}
