package supervisor

import (
	"context"
	"errors"
	"net"
	"net/http"
	"syscall"

	"davit.dev/davit/internal/router"
	"davit.dev/davit/internal/upstream"
)

// transport is an instance's connections.
type transport struct {
	http1 upstream.Client
	http2 http.Transport
}

// connectTo is called before the first request.
func (t *transport) connectTo(addr string) {
	t.http1.Addr = addr
	t.http2.DisableCompression, t.http2.Protocols = true, new(http.Protocols)
	t.http2.Protocols.SetUnencryptedHTTP2(true)
	t.http2.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
}

func (t *transport) closeIdle() {
	t.http1.CloseIdleConnections()
	t.http2.CloseIdleConnections()
}

// RoundTrip sends a request to the app, between Acquire and Release. If the port turns out to be
// closed, the instance takes no more requests, so that this one can be given to another.
func (i *Instance) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := i.send(req)
	if errors.Is(err, syscall.ECONNREFUSED) {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.refused, i.draining = i.refused || !i.draining, true
		i.wakeRun()
	}
	return resp, err
}

func (i *Instance) send(req *http.Request) (*http.Response, error) {
	if i.spec.HTTP2 || router.IsGRPC(req) {
		return i.http2.RoundTrip(req)
	}
	return i.http1.RoundTrip(req)
}
