// Package router answers visitors: it finds a host's Release, serves its static files, and passes
// other requests to an instance, holding them while one wakes.
package router

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"davit.dev/davit/internal/static"
)

// Backend is one Release.
type Backend interface {
	// Site returns the files that are served without an instance, or nil if there are none.
	Site(ctx context.Context) (*static.Site, error)
	// Acquire returns an instance for one request, waking one if need be.
	Acquire(ctx context.Context) (Upstream, error)
}

// Upstream is an instance that is counting a request.
type Upstream interface {
	http.RoundTripper
	// Release ends the request.
	Release()
}

// Route says who answers at a host. It must not change once it is set.
type Route struct {
	// Shares add up to 100. An app with none is not deployed yet.
	Shares []Share
}

// Share is a backend's part of a route's requests.
type Share struct {
	Backend Backend
	Percent int
}

func (r *Route) pick() Backend {
	n := rand.IntN(100)
	for _, share := range r.Shares {
		if n -= share.Percent; n < 0 {
			return share.Backend
		}
	}
	return nil
}

// Router is an [http.Handler] for every app.
type Router struct {
	proxy *httputil.ReverseProxy

	mu     sync.RWMutex
	routes map[string]*Route   // by host
	hosts  map[string][]string // by app
}

// New returns a router with no routes.
func New() *Router {
	return &Router{proxy: newProxy(), routes: map[string]*Route{}, hosts: map[string][]string{}}
}

// Set replaces all of an app's routes at once. They are keyed by host, in lower case with no port.
func (rt *Router) Set(app string, routes map[string]*Route) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, host := range rt.hosts[app] {
		delete(rt.routes, host)
	}
	delete(rt.hosts, app)
	for host, route := range routes {
		rt.routes[host] = route
		rt.hosts[app] = append(rt.hosts[app], host)
	}
}

func (rt *Router) route(host string) *Route {
	rt.mu.RLock()
	defer rt.mu.RUnlock()
	return rt.routes[host]
}

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := hostOf(r)
	err := rt.serve(w, r, rt.route(host))
	if errors.Is(err, ErrRetired) {
		// The route changed under the request before any of it was sent.
		err = rt.serve(w, r, rt.route(host))
	}
	if err != nil {
		fail(w, r, err)
	}
}

// serve returns an error only if it has neither read the request's body nor begun a response.
func (rt *Router) serve(w http.ResponseWriter, r *http.Request, route *Route) error {
	if route == nil {
		return errNoApp
	}
	backend := route.pick()
	if backend == nil {
		return errNotDeployed
	}
	site, err := backend.Site(r.Context())
	if err != nil || site != nil && site.Serve(w, r) {
		return err
	}
	upstream, err := backend.Acquire(r.Context())
	if err != nil {
		return err
	}
	defer upstream.Release()
	rt.forward(w, r, upstream)
	return nil
}

func hostOf(r *http.Request) string {
	host := r.Host
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
