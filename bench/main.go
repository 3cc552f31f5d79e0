// Command bench measures Davit against its floors and peers, in one run on one machine.
//
//	go run ./bench [NAME...]
//
// It prints Markdown tables. Misses are marked as such, and do not change the exit status.
package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"davit.dev/davit/test/rig"
)

var benchmarks = map[string]func(*bench) error{
	"startup": startup,
	"deploy":  deploy,
}

// bench is the surroundings of one benchmark.
type bench struct {
	binary string
	// dir is deleted afterwards.
	dir string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	all := slices.Sorted(maps.Keys(benchmarks))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if benchmarks[name] == nil {
			return fmt.Errorf("there is no benchmark %q; choose from %s", name, strings.Join(all, ", "))
		}
	}
	dir, err := os.MkdirTemp("", "davit-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := rig.Build(dir)
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, name := range names {
		fmt.Printf("\n## %s\n\n| Measure | Davit | Reference | Ratio | Target | |\n|---|---|---|---|---|---|\n", name)
		b := &bench{binary: binary, dir: filepath.Join(dir, name)}
		if err := os.Mkdir(b.dir, 0o755); err != nil {
			return err
		}
		if err := benchmarks[name](b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// server returns a server with a new data directory. It is not started.
func (b *bench) server(args ...string) (*rig.Server, error) {
	dir, err := os.MkdirTemp(b.dir, "server")
	return &rig.Server{Binary: b.binary, Dir: dir, Args: args}, err
}
