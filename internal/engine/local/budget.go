package local

import (
	"context"
	"slices"
	"time"

	"davit.dev/davit/internal/scale"
	"davit.dev/davit/internal/supervisor"
)

const (
	// budgetDelay keeps the measuring out of the way of the request that caused a start.
	budgetDelay = 200 * time.Millisecond
	// budgetInterval is how often instances are measured while any is awake, and so can grow.
	budgetInterval = 5 * time.Second
)

// KeepMemoryBudget puts dozing apps to sleep whenever instances hold too much, until ctx ends.
func (e *Engine) KeepMemoryBudget(ctx context.Context) error {
	var again <-chan time.Time
	for {
		select {
		case <-e.grown:
			time.Sleep(budgetDelay)
		case <-again:
		case <-ctx.Done():
			return nil
		}
		if again = nil; e.MemoryBudget > 0 && e.evict() {
			again = time.After(budgetInterval)
		}
	}
}

// evict reports whether any instance is awake.
func (e *Engine) evict() (awake bool) {
	var residents []scale.Resident[*Pool]
	for key := range e.resident.Range {
		pool := key.(*Pool)
		r := scale.Resident[*Pool]{Release: pool, Evictable: true}
		for _, instance := range pool.instances() {
			activity := instance.Activity()
			r.Bytes, r.Evictable = r.Bytes+instance.Memory(budgetInterval), r.Evictable && activity.Frozen
			if activity.LastActive.After(r.LastActive) {
				r.LastActive = activity.LastActive
			}
		}
		if awake = awake || !r.Evictable; r.Bytes > 0 {
			residents = append(residents, r)
		}
	}
	for _, pool := range scale.Evict(residents, e.MemoryBudget) {
		if !slices.ContainsFunc(pool.instances(), func(i *supervisor.Instance) bool { return !i.Activity().Frozen }) {
			pool.Drain() // A request that has come since is served first.
		}
	}
	return awake
}

// instances returns those that are ready.
func (p *Pool) instances() (instances []*supervisor.Instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if s.ready() {
			instances = append(instances, s.instance)
		}
	}
	return instances
}

// signal tells a loop to look again, unless it has been told already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
