// Package toolchain finds the runtimes that are installed on this machine.
package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
)

// Missing is the reason of the fault for a toolchain that is not installed.
const Missing = "ToolchainMissing"

const platform = goruntime.GOOS + "/" + goruntime.GOARCH

// Installation is where a toolchain is. It is zero for a toolchain with no runtime.
type Installation struct {
	// Bin is the directory that goes first on PATH.
	Bin string
	// Root is the prefix that must be readable.
	Root string
}

// Catalog finds toolchains. It is safe for concurrent use, and notices those that are installed,
// upgraded or removed while it is in use.
type Catalog struct {
	cacheDir string

	mu     sync.Mutex
	probes map[string]probe // by the path of the program
}

// New returns a catalog of the toolchains on PATH, in their usual places, and unpacked in
// cacheDir as RUNTIME/NAME/bin.
func New(cacheDir string) *Catalog {
	return &Catalog{cacheDir: cacheDir, probes: map[string]probe{}}
}

// Resolve returns the newest installed version of a runtime in a range, which "" leaves open.
// Static files have the runtime "".
func (c *Catalog) Resolve(ctx context.Context, runtime, versionRange string) (spec.Toolchain, error) {
	if runtime == "" {
		return spec.Toolchain{Platform: platform}, nil
	}
	wanted, err := semver.NewConstraint(cmp.Or(versionRange, ">=0.0.0-0"))
	if err != nil {
		return spec.Toolchain{}, fault.Errorf(fault.Invalid, "%.200q is not a range of %s versions: %w; write it as 24 or >=22.12", versionRange, runtime, err)
	}
	all, err := c.installed(ctx, runtime)
	if err != nil {
		return spec.Toolchain{}, err
	}
	for _, p := range all {
		if wanted.Check(p.version) {
			return spec.Toolchain{Runtime: runtime, Version: p.version.String(), Platform: platform}, nil
		}
	}
	return spec.Toolchain{}, fault.Errorf(Missing, "the app needs %s and the server has %s; install a version that fits on the server's PATH",
		strings.TrimSpace(runtime+" "+versionRange), describe(all))
}

// Locate returns where exactly that toolchain is installed, and reports it on log, which
// may be nil.
func (c *Catalog) Locate(ctx context.Context, t spec.Toolchain, log io.Writer) (Installation, error) {
	if t.Runtime == "" {
		return Installation{}, nil
	}
	if t.Platform != platform {
		return Installation{}, fault.Errorf(Missing, "the app needs %s for %s and the server is %s; deploy it again to build it here", t.Runtime, t.Platform, platform)
	}
	all, err := c.installed(ctx, t.Runtime)
	if err != nil {
		return Installation{}, err
	}
	for _, p := range all {
		if p.version.String() == t.Version {
			if log != nil {
				fmt.Fprintf(log, "==> Using %s %s\n", t.Runtime, t.Version)
			}
			bin := filepath.Dir(p.program)
			return Installation{Bin: bin, Root: filepath.Dir(bin)}, nil
		}
	}
	return Installation{}, fault.Errorf(Missing, "the app needs %s %s and the server has %s; install that version, or deploy again to build with another",
		t.Runtime, t.Version, describe(all))
}

// installed returns the working installations of a runtime, newest first and then in PATH order.
func (c *Catalog) installed(ctx context.Context, name string) ([]probe, error) {
	rt, ok := runtimes()[name]
	if !ok {
		return nil, fault.Errorf(Missing, "this server knows no runtime %.40q; upgrade Davit", name)
	}
	var all []probe
	for _, dir := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), rt.dirs, c.cached(name)) {
		// A relative entry would run whatever is in the working directory.
		if !filepath.IsAbs(dir) {
			continue
		}
		p, err := c.probe(ctx, rt, filepath.Join(dir, name))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && !slices.ContainsFunc(all, func(q probe) bool { return q.program == p.program }) {
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b probe) int { return b.version.Compare(a.version) })
	return all, nil
}

// cached returns the bin directories of a runtime's installations in the cache.
func (c *Catalog) cached(name string) []string {
	parent, err := filepath.Abs(filepath.Join(c.cacheDir, name))
	if err != nil || c.cacheDir == "" {
		return nil
	}
	entries, _ := os.ReadDir(parent) // The cache need not exist.
	var dirs []string
	for _, e := range entries {
		dirs = append(dirs, filepath.Join(parent, e.Name(), "bin"))
	}
	return dirs
}

func describe(all []probe) string {
	var each []string
	for _, p := range all {
		each = append(each, fmt.Sprintf("%s at %s", p.version, p.program))
	}
	return cmp.Or(strings.Join(each, ", "), "none")
}
