// Package local runs builds and instances as processes on this machine.
package local

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/store"
	"davit.dev/davit/internal/toolchain"
)

// Config is what an [Engine] needs.
type Config struct {
	Store    *store.Store
	Guardian *process.Guardian
	// BuildConcurrency is how many builds run at once.
	BuildConcurrency int
	// BuildTimeout counts from when a build leaves the queue.
	BuildTimeout time.Duration
	// Changed is called when an app's instances change. It must not block or call the engine.
	Changed func(app types.NamespacedName)
}

// Engine owns every build and instance on the machine.
type Engine struct {
	Config
	toolchains *toolchain.Catalog
	queue      *semaphore.Weighted
	ports      ports

	mu   sync.Mutex
	apps map[types.NamespacedName]*app
}

// New returns an engine with nothing running.
func New(cfg Config) *Engine {
	return &Engine{
		Config:     cfg,
		toolchains: toolchain.New(cfg.Store.Data.Toolchains()),
		queue:      semaphore.NewWeighted(int64(cfg.BuildConcurrency)),
		apps:       map[types.NamespacedName]*app{},
	}
}

// Toolchain returns the exact toolchain that would build a plan now.
func (e *Engine) Toolchain(ctx context.Context, plan spec.Plan) (spec.Toolchain, error) {
	return e.toolchains.Resolve(ctx, plan.Runtime, plan.RuntimeVersion)
}

func (e *Engine) app(key types.NamespacedName) *app {
	e.mu.Lock()
	defer e.mu.Unlock()
	a := e.apps[key]
	if a == nil {
		a = newApp(e, key, filepath.Join(e.Store.Data.Apps(), key.Namespace, key.Name))
		e.apps[key] = a
	}
	return a
}

var errRemoved = errors.New("the app is being deleted")

// Remove ends an app's builds and instances, and deletes its files.
func (e *Engine) Remove(ctx context.Context, key types.NamespacedName) error {
	a := e.app(key)
	if err := a.close(ctx, errRemoved); err != nil {
		return err
	}
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.apps, key)
	}()
	return removeAll(a.dir)
}

var errStopping = errors.New("the server is stopping")

// Close ends every build and drains every instance. It waits for them until ctx ends.
func (e *Engine) Close(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range e.apps {
		wg.Go(func() { _ = a.close(ctx, errStopping) }) // The guardian ends whatever is left.
	}
}
