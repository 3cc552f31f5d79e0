package toolchain

import (
	"os"
	"path/filepath"
)

// A runtime says how to find the installations of the program that it is named for.
type runtime struct {
	// dirs are searched after PATH, which is short for a service.
	dirs []string
	// args make the program print its version and then, on the next line, where it really is:
	// what is on PATH may be a version manager's stand-in.
	args []string
	// env is added to the environment that the program is asked in.
	env []string
	// program leads from the place that was printed to the program.
	program string
}

func runtimes() map[string]runtime {
	return map[string]runtime{
		"node": {
			args: []string{"-p", `process.version + "\n" + process.execPath`},
			env:  []string{"NODE_OPTIONS="},
		},
		"go": {
			dirs:    []string{filepath.Join(os.Getenv("GOROOT"), "bin"), "/usr/local/go/bin"},
			args:    []string{"env", "GOVERSION", "GOROOT"},
			env:     []string{"GOTOOLCHAIN=local", "GOROOT=", "GOFLAGS="},
			program: "bin/go",
		},
	}
}
