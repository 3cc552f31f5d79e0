// Package native serves Releases through Davit's own router.
package native

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/engine/local"
	"davit.dev/davit/internal/router"
	"davit.dev/davit/internal/scale"
	"davit.dev/davit/internal/target"
)

// Config is what a [Target] works with.
type Config struct {
	Router *router.Router
	Engine *local.Engine
	// Base is what the apps' URLs are subdomains of, such as http://localhost:8080.
	Base *url.URL
	// Removed is called once an app has answered its last request.
	Removed func(app string)
}

// Target keeps the router's tables and the engine's pools in step with the Apps.
type Target struct {
	Config

	mu   sync.Mutex
	apps map[types.NamespacedName]served
	// refused has the apps that have asked for another's domain.
	refused map[types.NamespacedName]bool
}

// served is what is in force for an app.
type served struct {
	// pools have a share of its traffic.
	pools   []*local.Pool
	domains []spec.Domain
	private bool
}

// New returns a target that serves nothing yet.
func New(cfg Config) *Target {
	return &Target{Config: cfg, apps: map[types.NamespacedName]served{}, refused: map[types.NamespacedName]bool{}}
}

func (t *Target) pool(r target.Release) *local.Pool {
	return t.Engine.Pool(engine.Workload{Release: r.Release, Secrets: r.Secrets, URL: t.HostURL(t.host(r.AppKey()))})
}

// Prepare runs a Release's release command, if it has one, and calls started first.
func (t *Target) Prepare(ctx context.Context, r target.Release, started func()) error {
	return t.pool(r).RunReleaseCommand(ctx, started)
}

// Start returns once a Release is healthy. It gets no traffic from this.
func (t *Target) Start(ctx context.Context, r target.Release) error {
	return t.pool(r).Wake(ctx)
}

// Serve puts a routing in force, less any domain that it returns an error for. Releases that lose
// their traffic drain only after the switch.
func (t *Target) Serve(_ context.Context, routing target.Routing) (target.Served, error) {
	r := t.routesFor(routing)
	for _, pool := range r.pools {
		pool.SetPolicy(policy(routing.Serving))
	}
	t.mu.Lock()
	domains, refusal := t.claim(r, routing)
	was := t.install(routing.App, r, served{pools: r.pools, domains: domains, private: routing.Serving.IsPrivate()})
	t.mu.Unlock()

	for _, pool := range was.pools {
		if !slices.Contains(r.pools, pool) {
			pool.SetPolicy(local.Standby)
			pool.Drain()
		}
	}
	kept := make([]v1.Release, len(routing.Releases))
	for i, release := range routing.Releases {
		kept[i] = *release.Release
	}
	t.Engine.Retain(routing.App, kept)

	if routing.Serving.IsPrivate() {
		return target.Served{URL: t.Engine.InternalURL + "/" + routing.App.String()}, nil
	}
	return target.Served{URL: t.HostURL(t.host(routing.App)), Domains: domains}, refusal
}

// install needs the lock.
func (t *Target) install(app types.NamespacedName, r *routes, now served) (was served) {
	t.Router.Public.Set(app.String(), r.public)
	t.Router.Internal.Set(app.String(), r.internal)
	was, t.apps[app] = t.apps[app], now
	if slices.ContainsFunc(was.domains, func(d spec.Domain) bool { return !slices.Contains(now.domains, d) }) {
		t.released()
	}
	return was
}

func policy(s spec.Serving) scale.Policy {
	return scale.Policy{
		Min: int(*s.Scale.Min), Max: int(*s.Scale.Max), Concurrency: int(*s.Scale.Concurrency),
		DozeAfter: s.DozeAfter.Value(), SleepAfter: s.SleepAfter.Value(),
	}
}

func (t *Target) served(app types.NamespacedName) served {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.apps[app]
}

// Remove takes an app's routes away, and returns when nothing of it runs.
func (t *Target) Remove(ctx context.Context, app types.NamespacedName) error {
	t.mu.Lock()
	t.install(app, new(routes), served{})
	delete(t.apps, app)
	delete(t.refused, app)
	t.mu.Unlock()
	defer t.Removed(app.String())
	return t.Engine.Remove(ctx, app)
}

// Observe returns what an app is doing now.
func (t *Target) Observe(app types.NamespacedName) target.Observation {
	return t.served(app).observe()
}

func (s served) observe() target.Observation {
	o := target.Observation{State: scale.Asleep}
	for _, pool := range s.pools {
		seen := pool.Observe()
		o.State = o.State.Or(seen.State)
		o.Instances += seen.Instances
		o.Min += seen.Min
		if f := seen.Failure; f != nil && !o.Down {
			o.Problem = fmt.Errorf("at %s %w", f.Time.UTC().Format(time.RFC3339), f.Err)
			o.Down = !seen.Healthy
		}
	}
	return o
}

// Count returns how many deployed apps are in a state.
func (t *Target) Count(state scale.State) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.apps {
		if len(s.pools) > 0 && s.observe().State == state {
			count++
		}
	}
	return count
}

// Sleep returns when the app's present instances have stopped, those of its other Releases too.
func (t *Target) Sleep(ctx context.Context, app types.NamespacedName) error {
	return t.Engine.Sleep(ctx, app)
}

// Wake returns when each Release with a share of the app's traffic can answer at once.
func (t *Target) Wake(ctx context.Context, app types.NamespacedName) (err error) {
	for _, pool := range t.served(app).pools {
		err = errors.Join(err, pool.Wake(ctx))
	}
	return err
}
