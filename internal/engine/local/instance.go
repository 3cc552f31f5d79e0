package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/artifact"
	"davit.dev/davit/internal/logs"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/static"
	"davit.dev/davit/internal/store"
	"davit.dev/davit/internal/supervisor"
)

const (
	systemPath = "/usr/local/bin:/usr/bin:/bin"
	// lastLines is how much of the log a failure quotes.
	lastLines = 20
)

// contents is an unpacked artifact.
type contents struct {
	artifact.Config
	root    string
	command []string     // nil for a static site
	site    *static.Site // nil if there are no static files
}

func (p *Pool) open(ctx context.Context) (*contents, error) {
	if c := p.contents.Load(); c != nil {
		return c, nil
	}
	cfg, err := p.app.unpack(ctx, p.release.Artifact)
	if err != nil {
		return nil, fmt.Errorf("unpack the artifact: %w", err)
	}
	c := &contents{Config: cfg, root: artifact.Root(p.app.artifactDir(p.release.Artifact)), command: cfg.Start}
	if command := p.release.Run.Command; command != "" {
		c.command = []string{"/bin/sh", "-c", command}
	}
	if cfg.Static != nil {
		c.site = &static.Site{Root: c.root, Dir: cfg.Static.Dir, Fallback: cfg.Static.Fallback, Standalone: c.command == nil}
	}
	p.contents.Store(c)
	return c, nil
}

// Site returns the Release's static files, or nil if it has none.
func (p *Pool) Site(ctx context.Context) (*static.Site, error) {
	c, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	return c.site, nil
}

// supervise runs one instance from start to end. Only its start is bounded by ctx.
func (p *Pool) supervise(ctx context.Context, ready func(*supervisor.Instance)) error {
	e := p.app.engine
	c, err := p.open(ctx)
	if err != nil || c.command == nil {
		return err
	}
	port, release, err := e.ports.take()
	if err != nil {
		return err
	}
	defer release()
	env, err := p.environment(ctx, c, port)
	if err != nil {
		return err
	}
	log, err := e.Store.Logs.Writer(store.RunLog(p.app.key), p.name, slices.Collect(maps.Values(p.secrets)))
	if err != nil {
		return fmt.Errorf("open the app's log: %w", err)
	}
	defer closeLog(log)

	run := p.release.Run
	instance, err := supervisor.Start(ctx, e.Guardian, supervisor.Spec{
		Command: process.Command{Args: c.command, Dir: filepath.Join(c.root, c.Dir), Env: env.List(), Output: log},
		Port:    port, HealthPath: run.HealthPath,
		StartTimeout: run.StartTimeout.Value(), StopTimeout: run.StopTimeout.Value(),
		Changed: p.changed,
	})
	if err == nil {
		ready(instance)
		err = instance.Run()
	}
	return withLastLines(err, log)
}

func withLastLines(err error, log *logs.Writer) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	lines := log.Tail(lastLines)
	if len(lines) == 0 {
		return fmt.Errorf("%w\nIt logged nothing", err)
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("  %.300s", line)
	}
	return fmt.Errorf("%w\nIts last log lines:\n%s", err, strings.Join(lines, "\n"))
}

// environment has nothing of the server's own.
func (p *Pool) environment(ctx context.Context, c *contents, port int) (spec.Env, error) {
	a := p.app
	if err := a.makeDirs("home", "tmp"); err != nil {
		return nil, err
	}
	path := []string{filepath.Join(c.root, c.Dir, "node_modules", ".bin"), systemPath}
	if c.Toolchain.Runtime != "" {
		installation, err := a.engine.toolchains.Locate(ctx, c.Toolchain, nil)
		if err != nil {
			return nil, err
		}
		path = slices.Insert(path, 1, installation.Bin)
	}
	defaults := spec.Env{
		"PATH": strings.Join(path, ":"), "HOME": a.path("home"), "TMPDIR": a.path("tmp"), "LANG": "C.UTF-8",
		"HOST":      "127.0.0.1",
		"DAVIT_APP": a.key.Name, "DAVIT_NAMESPACE": a.key.Namespace, "DAVIT_RELEASE": p.name, "DAVIT_URL": p.url,
	}
	env := p.secrets.Over(p.release.Run.Env).Over(c.Env).Over(defaults)
	env["PORT"] = strconv.Itoa(port)
	return env, nil
}
