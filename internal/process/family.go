package process

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// killTimeout is how long a killed process may take to go. One that waits on a dead disk never does.
const killTimeout = 10 * time.Second

// family finds the processes of one tree, of one run, or of one owner.
type family struct {
	marker string // a prefix of its members' markers
	first  int    // a tree's first process, kept unreaped; 0 for several trees
	box    Box

	mu        sync.Mutex
	sessions  map[int]bool   // sessions that hold members only
	known     map[int]uint64 // the last members' start times, for those that lose their parent
	disbanded bool
}

func newFamily(marker string) *family {
	return &family{marker: marker, box: unconfined{}, sessions: map[int]bool{}}
}

// members returns the living processes that carry the marker, are in the box or in a member's own
// session, or descend from a member.
func (f *family) members() ([]proc, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.disbanded {
		return nil, nil
	}
	self := os.Getpid()
	first, _ := inspect(f.first) // with no first process, any may be marked
	var queue []proc
	all := map[int]proc{}
	followers := map[int][]proc{}
	err := eachProcess(func(p proc) {
		if p.pid == self {
			return
		}
		all[p.pid] = p
		followers[p.parent] = append(followers[p.parent], p)
		followers[p.session] = append(followers[p.session], p)
		if f.claims(p, first.started) {
			queue = append(queue, p)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	for _, pid := range f.box.Members() {
		if p, ok := all[pid]; ok {
			queue = append(queue, p)
		}
	}

	// A session is dropped once it is empty, as its ID may then be reused.
	known, sessions := map[int]uint64{}, map[int]bool{}
	var members []proc
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if _, seen := known[p.pid]; seen {
			continue
		}
		known[p.pid] = p.started
		if p.session == p.pid || f.sessions[p.session] {
			sessions[p.session] = true
		}
		if !p.dead {
			members = append(members, p)
		}
		queue = append(queue, followers[p.pid]...)
	}
	f.known, f.sessions = known, sessions
	return members, nil
}

// claims reports whether p is a member in its own right. Nothing older than since carries the marker.
func (f *family) claims(p proc, since uint64) bool {
	if started, ok := f.known[p.pid]; ok && started == p.started {
		return true
	}
	if f.sessions[p.session] || f.first != 0 && p.session == f.first {
		return true
	}
	return !p.dead && p.started >= since && strings.HasPrefix(markerOf(p.pid), f.marker)
}

// disband makes the family empty for good, before its IDs can be reused.
func (f *family) disband() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.disbanded = true
}

// end asks the members to exit, and kills those that remain after a short grace, or when ctx ends.
func (f *family) end(ctx context.Context) error {
	members, err := f.members()
	if err != nil || len(members) == 0 {
		return err
	}
	for _, p := range members {
		p.signal(syscall.SIGTERM)
		p.signal(syscall.SIGCONT)
	}
	grace, cancel := context.WithTimeout(ctx, shortGrace)
	defer cancel()
	if f.await(grace.Done()) {
		return nil
	}
	return f.kill()
}

// await reports whether the last member exited before overdue closed.
func (f *family) await(overdue <-chan struct{}) bool {
	for pause := time.Millisecond; ; pause = longer(pause) {
		if members, err := f.members(); err == nil && len(members) == 0 {
			return true
		}
		select {
		case <-overdue:
			return false
		case <-time.After(pause):
		}
	}
}

// kill kills members until none is left.
func (f *family) kill() error {
	deadline := time.Now().Add(killTimeout)
	for pause := time.Millisecond; ; pause = longer(pause) {
		members, err := f.members()
		if err == nil && len(members) == 0 {
			return nil
		}
		for _, p := range members {
			p.signal(syscall.SIGKILL)
		}
		if time.Now().After(deadline) {
			if err != nil {
				return err
			}
			return fmt.Errorf("process %d outlasts SIGKILL; check its owner and the disks that it uses", members[0].pid)
		}
		time.Sleep(pause)
	}
}

func longer(pause time.Duration) time.Duration { return min(2*pause, 100*time.Millisecond) }
