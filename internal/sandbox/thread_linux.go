package sandbox

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onSpareThread runs f on a thread that exits afterwards, so f may change it for good.
func onSpareThread(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- f()
			return
		}
		// The main thread never exits, and stands for the process. Holding it forces the choice of another.
		defer runtime.UnlockOSThread()
		result <- onSpareThread(f)
	}()
	return <-result
}

// dropPrivileges sees to it that a child of this thread has none, and gains none from a setuid file.
func dropPrivileges(user User) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid new privileges: %w", err)
	}
	// Only root can shed groups. Where the user changes, the fork does it again and checks.
	_ = unix.Setgroups(nil)
	if user.UID != os.Geteuid() {
		return nil // the change of user needs the capabilities, and clears them
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// capable reports whether this thread has every one of some capabilities, all numbered below 32.
func capable(capabilities ...int) bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	for _, c := range capabilities {
		if sets[0].Effective&(1<<c) == 0 {
			return false
		}
	}
	return true
}

// lookAs runs look with this thread's file permissions set to those of user.
func lookAs(user User, look func() error) error {
	become := func(u User) {
		// These calls have no way to report a failure.
		_ = unix.Setfsgid(u.GID)
		_ = unix.Setfsuid(u.UID)
	}
	become(user)
	defer become(self())
	return look()
}
