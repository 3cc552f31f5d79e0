//go:build e2e

package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"
)

// gate holds builds at a step until the test opens it.
type gate struct {
	t       *testing.T
	url     string
	arrived chan int
	opened  chan struct{}
}

func newGate(t *testing.T) *gate {
	g := &gate{t: t, arrived: make(chan int, 16), opened: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		pid, _ := strconv.Atoi(r.URL.Path[1:])
		g.arrived <- pid
		select {
		case <-g.opened:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	g.url = server.URL
	return g
}

// files makes a Node app's build wait at the gate.
func (g *gate) files() files {
	return files{
		"davit.yaml": "build:\n  command: node gate.js\n",
		"gate.js":    fmt.Sprintf("console.log('at the gate'); fetch(`%s/${process.pid}`).then(() => console.log('through the gate'))", g.url),
	}
}

// await returns the process of the next build to arrive.
func (g *gate) await() int {
	g.t.Helper()
	select {
	case pid := <-g.arrived:
		return pid
	case <-time.After(2 * time.Minute):
		g.t.Fatal("no build reached the gate")
		return 0
	}
}

func (g *gate) open() { close(g.opened) }
