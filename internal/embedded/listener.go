package embedded

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const portFile = "port"

// listener can close the connections that it accepted. Left to itself, a stopping HTTP/2 server
// waits a second for idle clients to hang up.
type listener struct {
	net.Listener

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// listen binds the loopback port of the last run, so that copies of the kubeconfig keep working.
// If that port is taken, it binds and remembers another.
func listen(dir string) (*listener, error) {
	path := filepath.Join(dir, portFile)
	saved, _ := os.ReadFile(path) // a missing or damaged file means port 0: any port
	last, _ := strconv.ParseUint(strings.TrimSpace(string(saved)), 10, 16)
	ln, err := listenLoopback(uint16(last))
	if err != nil {
		if ln, err = listenLoopback(0); err != nil {
			return nil, fmt.Errorf("listen for the API server: %w", err)
		}
	}
	if port := ln.Addr().(*net.TCPAddr).Port; port != int(last) {
		if err := writeFile(path, fmt.Appendln(nil, port)); err != nil {
			_ = ln.Close()
			return nil, err
		}
	}
	return &listener{Listener: ln, conns: map[*conn]struct{}{}}, nil
}

func listenLoopback(port uint16) (*net.TCPListener, error) {
	return net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port)))
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c] = struct{}{}
	return c, nil
}

// hangUp closes every open connection.
func (l *listener) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		c.Conn.Close()
	}
}

type conn struct {
	net.Conn
	listener *listener
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
