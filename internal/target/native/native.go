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

// Target keeps the router's table and the engine's pools in step with the Apps.
type Target struct {
	router *router.Router
	engine *local.Engine
	base   *url.URL

	mu sync.Mutex
	// serving has the pools with a share of each app's traffic.
	serving map[types.NamespacedName][]*local.Pool
}

// New returns a target whose apps answer at subdomains of base, such as http://localhost:8080.
func New(r *router.Router, e *local.Engine, base *url.URL) *Target {
	return &Target{router: r, engine: e, base: base, serving: map[types.NamespacedName][]*local.Pool{}}
}

func (t *Target) pool(r target.Release) *local.Pool {
	return t.engine.Pool(engine.Workload{Release: r.Release, Secrets: r.Secrets, URL: t.URL(r.AppKey())})
}

// Start returns once a Release is healthy. It gets no traffic from this.
func (t *Target) Start(ctx context.Context, r target.Release) error {
	return t.pool(r).Wake(ctx)
}

// Serve puts a routing in force. Releases that lose their traffic drain only after the switch.
func (t *Target) Serve(_ context.Context, routing target.Routing) error {
	route := new(router.Route)
	var serving []*local.Pool
	var kept []v1.Release
	for _, r := range routing.Releases {
		kept = append(kept, *r.Release)
		pool := t.pool(r)
		if percent := v1.Share(routing.Traffic, r.Name); percent > 0 {
			pool.SetPolicy(policy(routing.Serving))
			route.Shares = append(route.Shares, router.Share{Backend: pool, Percent: int(percent)})
			serving = append(serving, pool)
		}
	}
	t.router.Set(routing.App.String(), map[string]*router.Route{t.host(routing.App): route})

	for _, pool := range t.swap(routing.App, serving) {
		if !slices.Contains(serving, pool) {
			pool.SetPolicy(local.Standby)
			pool.Drain()
		}
	}
	t.engine.Retain(routing.App, kept)
	return nil
}

func policy(s spec.Serving) scale.Policy {
	return scale.Policy{
		Min: int(*s.Scale.Min), Max: int(*s.Scale.Max), Concurrency: int(*s.Scale.Concurrency),
		DozeAfter: s.DozeAfter.Value(), SleepAfter: s.SleepAfter.Value(),
	}
}

func (t *Target) swap(app types.NamespacedName, pools []*local.Pool) (before []*local.Pool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before = t.serving[app]
	if t.serving[app] = pools; pools == nil {
		delete(t.serving, app)
	}
	return before
}

func (t *Target) pools(app types.NamespacedName) []*local.Pool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.serving[app]
}

// Remove takes an app's routes away, and returns when nothing of it runs.
func (t *Target) Remove(ctx context.Context, app types.NamespacedName) error {
	t.router.Set(app.String(), nil)
	t.swap(app, nil)
	return t.engine.Remove(ctx, app)
}

// Observe returns what an app is doing now.
func (t *Target) Observe(app types.NamespacedName) target.Observation {
	o := target.Observation{State: scale.Asleep}
	for _, pool := range t.pools(app) {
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

// Sleep returns when the app's present instances have stopped.
func (t *Target) Sleep(ctx context.Context, app types.NamespacedName) (err error) {
	for _, pool := range t.pools(app) {
		err = errors.Join(err, pool.Sleep(ctx))
	}
	return err
}

// Wake returns when each Release with a share of the app's traffic can answer at once.
func (t *Target) Wake(ctx context.Context, app types.NamespacedName) (err error) {
	for _, pool := range t.pools(app) {
		err = errors.Join(err, pool.Wake(ctx))
	}
	return err
}
