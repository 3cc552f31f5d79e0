package supervisor

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/process"
)

// Instance is one healthy process tree of an app.
type Instance struct {
	spec      Spec
	tree      *process.Tree
	addr      string
	transport *http.Transport
	// nudge tells Run to look at the fields below again.
	nudge chan struct{}

	mu         sync.Mutex
	open       int
	lastActive time.Time
	dozeAfter  time.Duration
	frozen     bool
	draining   bool
}

func newInstance(spec Spec, tree *process.Tree) *Instance {
	spec.HealthInterval = cmp.Or(spec.HealthInterval, healthInterval)
	if spec.Changed == nil {
		spec.Changed = func() {}
	}
	i := &Instance{spec: spec, tree: tree, nudge: make(chan struct{}, 1)}
	i.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", i.addr)
		},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		// Shorter than any common server's own, so that no request meets a closing connection.
		IdleConnTimeout: time.Second,
	}
	return i
}

// Acquire counts a request and thaws the instance for it. It fails if the instance is draining:
// both happen under one lock, so a drain never misses a request. Call Release when it ends.
func (i *Instance) Acquire() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.draining {
		return false
	}
	i.open++
	i.thaw()
	return true
}

// Release ends a request.
func (i *Instance) Release() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.open--
	i.lastActive = time.Now()
	if i.draining && i.open == 0 {
		i.wakeRun()
	}
}

// RoundTrip sends a request to the app, between Acquire and Release.
func (i *Instance) RoundTrip(req *http.Request) (*http.Response, error) {
	return i.transport.RoundTrip(req)
}

// Activity is an instance at one moment.
type Activity struct {
	Open       int
	LastActive time.Time
	Frozen     bool
}

// Activity returns what the instance is doing.
func (i *Instance) Activity() Activity {
	i.mu.Lock()
	defer i.mu.Unlock()
	return Activity{Open: i.open, LastActive: i.lastActive, Frozen: i.frozen}
}

// SetDozeAfter sets how long the instance may idle before it is frozen. Zero means never.
func (i *Instance) SetDozeAfter(d time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if d == 0 {
		i.thaw()
	}
	i.dozeAfter = d
	i.wakeRun()
}

// Drain refuses new requests at once, and has Run stop the instance when the open ones have ended.
func (i *Instance) Drain() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.draining = true
	i.wakeRun()
}

func (i *Instance) wakeRun() {
	select {
	case i.nudge <- struct{}{}:
	default:
	}
}

// thaw needs the lock.
func (i *Instance) thaw() {
	if !i.frozen {
		return
	}
	if err := i.tree.Thaw(); err != nil {
		slog.Warn("cannot thaw an instance", "error", err)
	}
	i.frozen = false
	i.wakeRun()
}

// Run supervises the instance until its processes are gone. It returns nil after a drain, and
// otherwise why the instance failed. A failed instance refuses requests, as a draining one does.
func (i *Instance) Run() error {
	err := i.watch()
	i.Drain()
	if err == nil {
		i.awaitRequests()
	}
	i.transport.CloseIdleConnections()
	i.tree.Stop(i.spec.StopTimeout)
	return err
}

// watch returns nil when the instance is to drain. A dozing instance has no timer running.
func (i *Instance) watch() error {
	nextProbe, failures, wasFrozen := time.Now().Add(i.spec.HealthInterval), 0, false
	for {
		dozeIn, frozen, draining := i.dozeIfIdle()
		if draining {
			return nil
		}
		if frozen != wasFrozen {
			wasFrozen, nextProbe = frozen, time.Now().Add(i.spec.HealthInterval)
			i.spec.Changed()
		}
		var doze, probe <-chan time.Time
		if !frozen {
			probe = time.After(time.Until(nextProbe))
		}
		if dozeIn > 0 {
			doze = time.After(dozeIn)
		}
		select {
		case <-i.nudge:
		case <-doze:
		case <-i.tree.Done():
			return fault.Errorf(ReasonCrashed, "the app %s while serving; fix what its log shows", i.exit())
		case <-probe:
			if err := i.probe(); err == nil {
				failures = 0
			} else if failures++; failures == healthFailures {
				return fault.Errorf(ReasonUnhealthy, "the app failed %d health checks in a row: %w; fix what its log shows", failures, err)
			}
			nextProbe = time.Now().Add(i.spec.HealthInterval)
		}
	}
}

// dozeIfIdle freezes the instance if it is time to, and otherwise returns how soon it may be.
func (i *Instance) dozeIfIdle() (dozeIn time.Duration, frozen, draining bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch left := i.dozeAfter - time.Since(i.lastActive); {
	case i.draining || i.frozen || i.dozeAfter == 0:
		return 0, i.frozen, i.draining
	case i.open > 0:
		return i.dozeAfter, false, false
	case left > 0:
		return left, false, false
	}
	// A thawed app's timers all fire, and close the connections that it then finds too old.
	i.transport.CloseIdleConnections()
	i.frozen = true
	if err := i.tree.Freeze(); err != nil {
		slog.Warn("cannot freeze an instance", "error", err)
		i.thaw()
		i.lastActive = time.Now()
	}
	return 0, i.frozen, false
}

func (i *Instance) awaitRequests() {
	timeout := time.After(i.spec.StopTimeout)
	for i.Activity().Open > 0 {
		select {
		case <-i.nudge:
		case <-i.tree.Done():
			return
		case <-timeout:
			return
		}
	}
}
