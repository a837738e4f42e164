package web

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestOneAddressCannotFillThePortOrTheLog(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var log strings.Builder
	port := Serve([]net.Listener{listener}, Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	defer port.Close()
	connect := func(host byte) net.Conn {
		conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}}).Dial("tcp", listener.Addr().String())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return conn
	}
	answers := func(conn net.Conn, request string) bool {
		_, _ = io.WriteString(conn, request)
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		return err == nil && reply.Body.Close() == nil
	}
	const probe = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	modest, oldest, next := connect(2), connect(1), connect(1)
	for range maxConnections - 3 {
		connect(1)
	}
	if !answers(connect(3), probe) || !answers(modest, probe) || answers(oldest, probe) || !answers(next, probe) {
		t.Error("the wrong connection made way, or none")
	}

	began := time.Now()
	for range 20 {
		answers(connect(1), "\x80\x01")
	}
	if lines := strings.Count(log.String(), "does not speak HTTP"); lines == 0 || lines > 2+int(time.Since(began).Seconds()) {
		t.Errorf("%d lines were logged", lines)
	}
}
