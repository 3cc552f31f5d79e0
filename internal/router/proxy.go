package router

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
)

type exchangeKey struct{}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

func (rt *Router) forward(x *exchange) error {
	r := x.request.WithContext(context.WithValue(x.request.Context(), exchangeKey{}, x))
	if x.body != nil {
		r.Body = x.body
		_ = x.conn.EnableFullDuplex() // An app may answer while it is still reading. HTTP/2 always allows that.
	}
	x.failure = nil
	rt.proxy.ServeHTTP(x, r)
	switch {
	case x.failure == nil || x.status != 0:
		return nil
	case x.body != nil && x.body.stalled():
		return errSlowClient
	}
	return fmt.Errorf("%w: %w", errNoAnswer, x.failure)
}

func newProxy() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			x := exchangeOf(r.In)
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "instance"
			r.Out.URL.RawQuery = r.In.URL.RawQuery // The app decides what a query means.
			delete(r.Out.Header, "Expect")         // The router's own read answers it.
			x.origin.announce(r.Out.Header, x.prefix)
		},
		Transport:    viaUpstream{},
		BufferPool:   new(buffers),
		ErrorLog:     slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, err error) { exchangeOf(r).failure = err },
	}
}

// viaUpstream sends a request to the instance that was acquired for it.
type viaUpstream struct{}

func (viaUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	x := exchangeOf(r)
	resp, err := x.upstream.RoundTrip(r)
	if err == nil && x.body != nil && x.body.stalled() {
		resp.Body.Close() // It only says that the body broke off.
		return nil, errSlowClient
	}
	return resp, err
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
