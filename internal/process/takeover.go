package process

import (
	"bufio"
	"context"
	"io"
	"os"
	"strconv"
	"syscall"
)

const (
	guardianName     = "davit-guardian"
	guardianVariable = "DAVIT_GUARDIAN"
)

// The guardian takes over here, before the rest of the program spends time and memory on its own
// initialisers. Go runs those in order of import path as their imports allow, so importing os/exec,
// os/signal or path/filepath would put this package behind most of Kubernetes.
func init() {
	run := os.Getenv(guardianVariable)
	if run == "" || len(os.Args) != 1 || os.Args[0] != guardianName {
		return
	}
	becomeGuardian(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	if err := guard(run, os.Stdin); err != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// guard ends the trees of one run when the server's pipe closes. Each line from the server is the
// ID of a session that has begun or, negated, of one that has ended.
func guard(run string, server io.Reader) error {
	trees := newFamily(run)
	for lines := bufio.NewScanner(server); lines.Scan(); {
		if id, _ := strconv.Atoi(lines.Text()); id > 0 {
			trees.sessions[id] = true
		} else {
			delete(trees.sessions, -id)
		}
	}
	return trees.end(context.Background())
}
