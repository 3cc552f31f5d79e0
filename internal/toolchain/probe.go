package toolchain

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

// probeTimeout is how long a program may take to say its version.
const probeTimeout = 30 * time.Second

// A probe is what a program said of itself. It holds while neither the file that was asked nor
// the one that answered has changed.
type probe struct {
	release
	program         string
	installation    Installation
	asked, answered fs.FileInfo
}

func (c *Catalog) probe(ctx context.Context, rt runtime, path string) (probe, error) {
	c.mu.Lock()
	p, ok := c.probes[path]
	c.mu.Unlock()
	if ok && unchanged(path, p.asked) && unchanged(p.program, p.answered) {
		return p, nil
	}
	p, err := ask(ctx, rt, path)
	if err != nil {
		return probe{}, err
	}
	p.installation = Installation{Bin: filepath.Dir(p.program), Root: c.root(p.program)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.probes[path] = p
	return p, nil
}

func unchanged(path string, was fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, was) && now.Size() == was.Size() && now.ModTime().Equal(was.ModTime())
}

// versionPattern matches "v24.16.0", "25", "go1.26.8" and "go1.27rc1".
var versionPattern = regexp.MustCompile(`(\d+(?:\.\d+){0,2})-?((?:rc|beta|nightly)[\w.]*)?`)

func ask(ctx context.Context, rt runtime, path string) (probe, error) {
	asked, err := os.Stat(path)
	if err != nil {
		return probe{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, rt.args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(os.Environ(), rt.env...), time.Second
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return probe{}, err
	}

	said, program := rt.read(stdout.String(), stderr.String())
	m := versionPattern.FindStringSubmatch(said)
	if m == nil || !filepath.IsAbs(program) {
		return probe{}, fmt.Errorf("%s did not print its version and place", path)
	}
	p := probe{release: release{lts: strings.HasSuffix(said, " lts")}, program: program, asked: asked}
	if p.version, err = semver.NewVersion(strings.TrimSuffix(m[1]+"-"+m[2], "-")); err != nil {
		return probe{}, err
	}
	p.answered, err = os.Stat(p.program)
	return p, err
}
