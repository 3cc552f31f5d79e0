package artifact

import "syscall"

// bootID changes whenever the machine starts.
func bootID() (string, error) { return syscall.Sysctl("kern.bootsessionuuid") }
