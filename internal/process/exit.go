package process

import (
	"fmt"
	"os"
	"syscall"
)

// ExitError is the failure of a tree's first process. Its text follows a subject, as in
// "the build exited with status 1".
type ExitError struct {
	// Status is the exit status, or -1 after a signal.
	Status int
	// Signal is the signal that killed the process, or 0.
	Signal syscall.Signal
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was killed by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Status)
}

// reap waits for a child and frees its ID.
func reap(child *os.Process) error {
	state, err := child.Wait()
	if err != nil {
		return fmt.Errorf("was lost: %w", err)
	}
	if state.Success() {
		return nil
	}
	exit := &ExitError{Status: state.ExitCode()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Signal = status.Signal()
	}
	return exit
}
