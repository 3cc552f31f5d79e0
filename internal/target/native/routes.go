package native

import (
	"cmp"
	"crypto/tls"
	"slices"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/engine/local"
	"davit.dev/davit/internal/router"
	"davit.dev/davit/internal/target"
)

// routes is one app's entries in the router's tables.
type routes struct {
	public, internal map[string]*router.Route
	// main is the route that follows the app's traffic.
	main router.Route
	// pools are those with a share of it.
	pools []*local.Pool
}

// routesFor returns the routes that need no claim: the app's own host, and each healthy Release's.
func (t *Target) routesFor(routing target.Routing) *routes {
	app := routing.App.String()
	r := &routes{public: map[string]*router.Route{}, internal: map[string]*router.Route{}, main: router.Route{App: app}}
	for _, release := range routing.Releases {
		if !release.Status.Ready() {
			continue
		}
		pool := t.pool(release)
		r.main.Assets = append(r.main.Assets, pool)
		if percent := v1.Share(routing.Traffic, release.Name); percent > 0 {
			r.main.Shares = append(r.main.Shares, router.Share{Backend: pool, Percent: int(percent)})
			r.pools = append(r.pools, pool)
		}
		own := &router.Route{App: app, Shares: []router.Share{{Backend: pool, Percent: 100}}, NoIndex: true}
		// A Release whose own davit.yaml says private stays so, whichever one is serving.
		if r.internal[internalRelease(release.Release)] = own; !routing.Serving.Over(release.Spec.Serving).IsPrivate() {
			r.public[t.releaseHost(release.Release)] = own
		}
	}
	r.internal[app] = &r.main
	if r.add(t.host(routing.App), "", routing.Certificates); routing.Serving.IsPrivate() {
		r.public = nil
	}
	return r
}

func (r *routes) add(host string, redirectTo spec.Domain, certificates []*tls.Certificate) {
	route := r.main
	route.RedirectTo = string(redirectTo)
	if i := slices.IndexFunc(certificates, func(c *tls.Certificate) bool { return c.Leaf.VerifyHostname(host) == nil }); i >= 0 {
		route.Certificate = certificates[i]
	}
	r.public[host] = &route
}

// claim needs the lock. It adds the domains that no other app has, and says why not the first that one does.
func (t *Target) claim(r *routes, routing target.Routing) (granted []spec.Domain, refusal error) {
	if routing.Serving.IsPrivate() {
		return nil, nil
	}
	to := map[spec.Domain]spec.Domain{}
	for _, redirect := range routing.Serving.Redirects {
		to[redirect.From] = redirect.To
	}
	for _, host := range routing.Serving.Hosts() {
		if err := t.mayClaim(routing.App, host); err != nil {
			refusal = cmp.Or(refusal, err)
			continue
		}
		r.add(string(host), to[host], routing.Certificates)
		granted = append(granted, host)
	}
	return granted, refusal
}
