package router

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
)

type upstreamKey struct{}

func (rt *Router) forward(w http.ResponseWriter, r *http.Request, upstream Upstream) {
	rt.proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), upstreamKey{}, upstream)))
}

func newProxy() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "instance"
			r.Out.URL.RawQuery = r.In.URL.RawQuery // The app decides what a query means.
			r.SetXForwarded()
		},
		Transport:  viaUpstream{},
		BufferPool: new(buffers),
		ErrorLog:   slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			fail(w, r, fmt.Errorf("%w: %w", errNoAnswer, err))
		},
	}
}

// viaUpstream sends a request to the instance that was acquired for it.
type viaUpstream struct{}

func (viaUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	return r.Context().Value(upstreamKey{}).(Upstream).RoundTrip(r)
}

const bufferSize = 32 << 10

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buf, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buf[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buf []byte) { b.pool.Put((*[bufferSize]byte)(buf)) }
