package local

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports for instances lie below the range that the kernel gives to outgoing connections, so none
// is taken between its choice and the app's listen.
const (
	firstPort = 20000
	portCount = 10000
)

// ports hands out loopback ports. The zero value is ready.
type ports struct{ taken sync.Map }

func (p *ports) take() (port int, release func(), err error) {
	start := rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		if _, taken := p.taken.LoadOrStore(port, struct{}{}); taken {
			continue
		}
		release := func() { p.taken.Delete(port) }
		if free(port) {
			return port, release, nil
		}
		release()
	}
	return 0, nil, errors.New("no loopback port from 20000 to 29999 is free")
}

// free asks by connecting. A trial listener could be held open by a child that is being forked
// at that moment, and the app would then find its port in use.
func free(port int) bool {
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err := net.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			conn.Close()
			return false
		}
	}
	return true
}
