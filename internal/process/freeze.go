package process

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// freezeRounds bounds the wait for processes to stop. One that is blocked in the kernel stops when
// it returns from there.
const freezeRounds = 20

// frozen holds all that a thaw needs, so that it makes no search.
type frozen struct {
	members []proc
	// strays are the members outside the tree's process group. A handle, unlike an ID, stays true
	// however long the freeze lasts.
	strays map[int]*os.Process
}

// Freeze stops every process of the tree from running. If it fails, the tree runs on. For a tree
// that is stopping or has exited, the error is [os.ErrProcessDone].
func (t *Tree) Freeze() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopping || t.exited {
		return os.ErrProcessDone
	}
	if t.frozen != nil {
		return nil
	}
	t.frozen = &frozen{strays: map[int]*os.Process{}}
	if err := t.freeze(); err != nil {
		return fmt.Errorf("freeze the processes: %w", errors.Join(err, t.thaw()))
	}
	return nil
}

func (t *Tree) freeze() error {
	if err := syscall.Kill(-t.pid, syscall.SIGSTOP); err != nil {
		return err
	}
	// A stray can fork until it has stopped, so search again until all have.
	for round := range freezeRounds {
		members, err := t.family.members()
		if err != nil {
			return err
		}
		t.frozen.members = members
		settled := true
		for _, p := range members {
			if p.group == t.pid {
				continue
			}
			known := t.frozen.strays[p.pid] != nil
			settled = settled && known && p.stopped
			if !known {
				if err := t.frozen.add(p); err != nil {
					return err
				}
			}
		}
		if settled {
			break
		}
		time.Sleep(time.Duration(round) * 100 * time.Microsecond)
	}
	return nil
}

func (f *frozen) add(stray proc) error {
	handle := stray.open()
	if handle == nil {
		return nil
	}
	f.strays[stray.pid] = handle
	return unlessGone(handle.Signal(syscall.SIGSTOP))
}

// Thaw lets a frozen tree run again, at the cost of one system call for most trees. It does nothing
// to a tree that is not frozen.
func (t *Tree) Thaw() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.thaw(); err != nil {
		return fmt.Errorf("thaw the processes: %w", err)
	}
	return nil
}

func (t *Tree) thaw() error {
	if t.frozen == nil {
		return nil
	}
	err := unlessGone(syscall.Kill(-t.pid, syscall.SIGCONT))
	for _, handle := range t.frozen.strays {
		err = errors.Join(err, unlessGone(handle.Signal(syscall.SIGCONT)), handle.Release())
	}
	t.frozen = nil
	return err
}

func unlessGone(err error) error {
	if errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.ESRCH) {
		return nil
	}
	return err
}
