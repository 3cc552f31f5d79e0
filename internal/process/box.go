package process

import "syscall"

// Box confines the processes of one tree at a time.
type Box interface {
	// Enter calls look, which sees files as the child will, and then fork, which must start the
	// child with the attributes that it is given.
	Enter(look func() error, fork func(*syscall.SysProcAttr) error) error
	// Members returns the IDs of the processes that are known to be inside.
	Members() []int
	// Kill kills those processes, and waits until they are gone.
	Kill() error
}

// unconfined is the Box of a command that has none.
type unconfined struct{}

func (unconfined) Enter(look func() error, fork func(*syscall.SysProcAttr) error) error {
	if err := look(); err != nil {
		return err
	}
	return fork(&syscall.SysProcAttr{})
}

func (unconfined) Members() []int { return nil }
func (unconfined) Kill() error    { return nil }

func (c Command) box() Box {
	if c.Box == nil {
		return unconfined{}
	}
	return c.Box
}
