package toolchain

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
)

// root returns the directory that holds a program and its libraries. Apps may read all of it, so
// it is never one that also holds the server's home or data.
func (c *Catalog) root(program string) string {
	bin := filepath.Dir(program)
	candidates := []string{sharedPrefix(bin)}
	if filepath.Base(bin) == "bin" {
		candidates = append(candidates, filepath.Dir(bin))
	}
	home, _ := os.UserHomeDir() // A service may have none.
	private := []string{home, c.cacheDir}
	for _, dir := range append(candidates, bin) {
		if dir != "" && !slices.ContainsFunc(private, func(p string) bool { return holds(dir, p) }) {
			return dir
		}
	}
	return program
}

// sharedPrefix returns the top of the conda, Homebrew or Nix tree that dir is in, or "". Their
// programs load libraries from all over it.
func sharedPrefix(dir string) string {
	for d := range upward(dir) {
		if _, err := os.Stat(filepath.Join(d, "conda-meta")); err == nil || d == "/nix/store" {
			return d
		}
		if filepath.Base(d) == "Cellar" {
			return filepath.Dir(d)
		}
	}
	return ""
}

// holds reports whether name is dir or is under it, once links are followed.
func holds(dir, name string) bool {
	if dir == "" || name == "" {
		return false
	}
	rel, err := filepath.Rel(realPath(dir), realPath(name))
	return err == nil && filepath.IsLocal(rel)
}

// realPath returns name as an absolute path with no links, as far as it can.
func realPath(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// upward yields a path and then each directory above it.
func upward(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := name; yield(n) && n != filepath.Dir(n); {
			n = filepath.Dir(n)
		}
	}
}
