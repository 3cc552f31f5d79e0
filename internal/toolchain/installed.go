package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
)

// Found is an installed toolchain.
type Found struct {
	Runtime string `json:"runtime"`
	Version string `json:"version"`
	// Path is that of the program.
	Path string `json:"path"`
}

// Installed returns the toolchains that builds can use, by runtime and then newest first.
func (c *Catalog) Installed(ctx context.Context) []Found {
	var found []Found
	for _, name := range slices.Sorted(maps.Keys(runtimes())) {
		all, _ := c.installed(ctx, name) // It fails only when the caller has stopped waiting.
		for _, p := range all {
			if c.usable(p) {
				found = append(found, Found{Runtime: name, Version: p.version.String(), Path: p.program})
			}
		}
	}
	return found
}

// installed returns the working installations of a runtime, newest first.
func (c *Catalog) installed(ctx context.Context, name string) ([]probe, error) {
	var all []probe
	for p, err := range c.search(ctx, name) {
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	slices.SortStableFunc(all, func(a, b probe) int { return b.version.Compare(a.version) })
	return all, nil
}

// search yields each working installation of a runtime once, those on PATH first.
func (c *Catalog) search(ctx context.Context, name string) iter.Seq2[probe, error] {
	return func(yield func(probe, error) bool) {
		rt, ok := runtimes()[name]
		if !ok {
			yield(probe{}, fault.Errorf(Missing, "this server knows no runtime %.40q; upgrade Davit", name))
			return
		}
		seen := map[string]bool{}
		for _, dir := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), within(c.dir(name), "bin"), rt.dirs()) {
			// A relative entry would run whatever is in the working directory.
			if !filepath.IsAbs(dir) {
				continue
			}
			p, err := c.probe(ctx, rt, filepath.Join(dir, name))
			if ctx.Err() != nil {
				yield(probe{}, ctx.Err())
				return
			}
			if err != nil || seen[p.program] {
				continue
			}
			if seen[p.program] = true; !yield(p, nil) {
				return
			}
		}
	}
}

// dir returns the absolute path of the catalog's own installations of a runtime, or "".
func (c *Catalog) dir(runtime string) string {
	dir, err := filepath.Abs(filepath.Join(c.cacheDir, runtime))
	if err != nil || c.cacheDir == "" {
		return ""
	}
	return dir
}

// within returns parent/*/bin, without hidden directories.
func within(parent, bin string) []string {
	entries, _ := os.ReadDir(parent) // Most of these places do not exist.
	var dirs []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") {
			dirs = append(dirs, filepath.Join(parent, e.Name(), bin))
		}
	}
	return dirs
}

// usable reports whether those who will run an installation can reach it.
func (c *Catalog) usable(p probe) bool {
	if !c.OtherUsers || holds(c.cacheDir, p.program) {
		return true
	}
	for name := range upward(p.program) {
		if info, err := os.Stat(name); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

func (c *Catalog) describe(all []probe) string {
	var each []string
	for _, p := range all {
		s := fmt.Sprintf("%s at %s", p.version, p.program)
		if !c.usable(p) {
			s += " (which apps' users may not read)"
		}
		each = append(each, s)
	}
	return cmp.Or(strings.Join(each, ", "), "none")
}
