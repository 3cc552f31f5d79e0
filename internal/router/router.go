// Package router answers visitors: it finds a host's Release, serves its static files, and passes
// other requests to an instance, holding them while one wakes.
package router

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"davit.dev/davit/internal/static"
	"davit.dev/davit/internal/upstream"
)

// maxAttempts bounds how often a request is routed. It is routed again only if none of it was sent.
const maxAttempts = 3

// Config is what a [Router] is told.
type Config struct {
	// TrustedProxies are the peers whose X-Forwarded headers are believed.
	TrustedProxies []netip.Prefix
	// ClientTimeout is how long a visitor may stall while sending a body or taking a response.
	ClientTimeout time.Duration
	// HTTPSPort is where plain requests are redirected to. Unset, they are served.
	HTTPSPort string
	// Observe is told of each request to an app, once it has ended. It must not block.
	Observe func(Record)
}

// Router serves every app.
type Router struct {
	// Public has routes by host, in lower case and with no port.
	Public Table
	// Internal has routes by NAMESPACE/NAME.
	Internal Table

	config Config
}

// New returns a router with no routes.
func New(config Config) *Router { return &Router{config: config} }

// ServeHTTP answers a visitor.
func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := rt.begin(w, r)
	defer rt.end(x)
	host := Hostname(r.Host)
	if x.route = rt.Public.Get(host); x.route == nil || !rt.redirect(x, host) {
		rt.serve(x, &rt.Public, host)
	}
}

// InternalSuffix ends the hosts that [Router.ServeInternal] routes by.
const InternalSuffix = ".internal"

// ServeInternal answers another app, at /NAMESPACE/NAME/PATH or at the host NAME.NAMESPACE.internal.
func (rt *Router) ServeInternal(w http.ResponseWriter, r *http.Request) {
	x := rt.begin(w, r)
	defer rt.end(x)
	host := Hostname(r.Host)
	if labels, ok := strings.CutSuffix(host, InternalSuffix); ok {
		name, namespace, _ := strings.Cut(labels, ".")
		rt.serve(x, &rt.Internal, namespace+"/"+name)
		return
	}
	parts := append(strings.SplitN(r.URL.EscapedPath(), "/", 4), "", "", "")
	inner, err := url.ParseRequestURI("/" + parts[3])
	// A page in a browser could make any other name lead here.
	if err != nil || host != "localhost" && net.ParseIP(strings.Trim(host, "[]")) == nil {
		x.fail(errNoApp)
		return
	}
	inner.RawQuery = r.URL.RawQuery
	x.request = r.WithContext(r.Context())
	x.request.URL, x.prefix = inner, "/"+parts[1]+"/"+parts[2]
	rt.serve(x, &rt.Internal, x.prefix[1:])
}

// redirect sends a request on to HTTPS or to another host, in one step, and reports whether it did.
func (rt *Router) redirect(x *exchange, host string) bool {
	upgrade := rt.config.HTTPSPort != "" && x.origin.scheme != "https"
	if !upgrade && x.route.RedirectTo == "" {
		return false
	}
	to := *x.request.URL
	_, port, _ := net.SplitHostPort(x.origin.host)
	if to.Scheme, to.Host, to.User = x.origin.scheme, host, nil; upgrade {
		to.Scheme, port = "https", rt.config.HTTPSPort
	}
	if x.route.RedirectTo != "" {
		to.Host = x.route.RedirectTo
	}
	if port != "" && port != defaultPort(to.Scheme) {
		to.Host += ":" + port
	}
	x.Header().Set("Location", to.String())
	x.WriteHeader(http.StatusPermanentRedirect)
	return true
}

func (rt *Router) serve(x *exchange, table *Table, name string) {
	var err error
	for range maxAttempts {
		x.route = table.Get(name)
		if err = rt.attempt(x); !errors.Is(err, ErrRetired) && !errors.Is(err, upstream.ErrNotSent) {
			break
		}
	}
	if err != nil {
		x.fail(err)
	}
}

// attempt returns an error only if it has not begun a response.
func (rt *Router) attempt(x *exchange) error {
	if x.route == nil {
		return errNoApp
	}
	if x.backend = x.route.pick(); x.backend == nil {
		return errNotDeployed
	}
	if x.route.NoIndex {
		x.Header().Set("X-Robots-Tag", "noindex")
	}
	site, err := x.backend.Site()
	if err != nil {
		return err
	}
	if serveAsset(x, site) || site != nil && site.Serve(x, x.request) {
		return nil
	}
	if x.upstream, err = x.backend.Acquire(x.request.Context()); err != nil {
		return err
	}
	defer x.upstream.Release()
	return x.forward()
}

// serveAsset looks for a hashed file in every kept Release, before a site's fallback or an app can
// answer for it.
func serveAsset(x *exchange, site *static.Site) bool {
	if !static.Hashed(x.request.URL.Path) {
		return false
	}
	if site != nil && site.ServeHashed(x, x.request) {
		return true
	}
	for _, backend := range x.route.Assets {
		if other, err := backend.Site(); err == nil && other != nil && other != site && other.ServeHashed(x, x.request) {
			return true
		}
	}
	return false
}

// Hostname returns a Host header in the form that routes have.
func Hostname(host string) string {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}
