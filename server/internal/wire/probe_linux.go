package wire

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// probe reads nothing, so it works beneath TLS and beside a request that is yet to be read.
func probe(conn net.Conn) (state peerState) {
	withSocket(conn, func(socket int) {
		polled := []unix.PollFd{{Fd: int32(socket), Events: unix.POLLRDHUP}}
		_, _ = unix.Poll(polled, 0) // If it fails it reports nothing, and the next round asks again.
		switch events := polled[0].Revents; {
		case events&(unix.POLLERR|unix.POLLHUP) != 0:
			state = peerGone
		case events&unix.POLLRDHUP != 0:
			state = peerEnded
		}
	})
	return state
}

// nudge sends one byte of urgent data. A closed socket answers with a reset, and an open one keeps it out of the stream.
// Should something on the way put it in, no reply can start with that byte.
func nudge(conn net.Conn) {
	withSocket(conn, func(socket int) {
		_ = unix.Send(socket, []byte{0xff}, unix.MSG_OOB|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	})
}

func withSocket(conn net.Conn, use func(socket int)) {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { use(int(fd)) }) // Fails only when closed.
		}
	}
}
