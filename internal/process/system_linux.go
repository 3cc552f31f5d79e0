package process

import (
	"os"
	"syscall"
	"unsafe"
)

// executable works even after the program's file is replaced or deleted.
func executable() (string, error) {
	const self = "/proc/self/exe"
	_, err := os.Stat(self)
	return self, err
}

// namespace names the set of process IDs that this process lives in.
func namespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

// becomeGuardian names the process, which would show as "exe", and ignores signals. It does without
// os/signal for the sake of the order of initialisers.
func becomeGuardian(ignored ...syscall.Signal) {
	const sigIgn, maskSize = 1, 8
	action := [4]uint64{sigIgn}
	for _, sig := range ignored {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
	_ = os.WriteFile("/proc/self/comm", []byte("guardian"), 0)
}

// awaitExit returns when a child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	const byPID = 1
	var info [16]uint64
	for errno := syscall.EINTR; errno == syscall.EINTR; {
		_, _, errno = syscall.Syscall6(syscall.SYS_WAITID, byPID, uintptr(pid), uintptr(unsafe.Pointer(&info)), syscall.WEXITED|syscall.WNOWAIT, 0, 0)
	}
}
