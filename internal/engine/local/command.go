package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
	"davit.dev/davit/internal/logs"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/sandbox"
	"davit.dev/davit/internal/store"
	"davit.dev/davit/internal/toolchain"
)

const (
	// maxAppProcesses counts threads too.
	maxAppProcesses = 1024
	// lastLines is how much of the log a failure quotes.
	lastLines = 20
)

// command is a program of a Release's, with its sandbox and its log.
type command struct {
	process.Command
	box    *sandbox.Box
	log    *logs.Writer
	memory int64
}

func (p *Pool) prepare(ctx context.Context, c *contents, args []string, source string) (_ *command, err error) {
	e, resources := p.app.engine, p.release.Run.Resources
	var runtime toolchain.Installation
	if c.Toolchain.Runtime != "" {
		if runtime, err = e.Toolchains.Locate(ctx, c.Toolchain, io.Discard); err != nil {
			return nil, err
		}
	}
	cmd := &command{memory: cmp.Or(resources.Memory.Bytes(), e.AppMemory)}
	cmd.box, err = e.Sandbox.Box(sandbox.Spec{
		User:   c.user,
		Read:   e.readable(runtime.Root, warmFile(c.dir)),
		Write:  []string{c.root, filepath.Join(c.dir, homeDir), filepath.Join(c.dir, tmpDir)},
		List:   c.Toolchain.Runtime == framework.RuntimeBun,
		Temp:   filepath.Join(c.dir, tmpDir),
		Limits: sandbox.Limits{Memory: cmd.memory, CPU: resources.CPU.Value(), Processes: maxAppProcesses},
	})
	if err != nil {
		return nil, err
	}
	if cmd.log, err = e.Store.Logs.Writer(store.RunLog(p.app.key), source, slices.Collect(maps.Values(p.secrets))); err != nil {
		closeBox(cmd.box)
		return nil, fmt.Errorf("open the app's log: %w", err)
	}
	cmd.Command = process.Command{Args: args, Dir: filepath.Join(c.root, c.Dir), Output: cmd.log, Box: cmd.box}
	cmd.Env = cmd.box.TrimPath(p.environment(c, runtime).List())
	return cmd, nil
}

// environment takes nothing from the server's own but where it finds programs.
func (p *Pool) environment(c *contents, runtime toolchain.Installation) spec.Env {
	path := []string{runtime.Bin}
	for dir := range framework.Upward(c.Dir) {
		path = append(path, filepath.Join(c.root, dir, "node_modules", ".bin"))
	}
	path = slices.Concat(path, filepath.SplitList(os.Getenv("PATH")), []string{"/usr/local/bin", "/usr/bin", "/bin"})
	path = slices.DeleteFunc(path, func(dir string) bool { return !filepath.IsAbs(dir) })
	env := p.secrets.Over(p.release.Run.Env).Over(c.Env).Over(spec.Env{
		"PATH": strings.Join(path, ":"), "HOME": filepath.Join(c.dir, homeDir), "TMPDIR": filepath.Join(c.dir, tmpDir),
		"LANG": "C.UTF-8", "HOST": "127.0.0.1",
		"DAVIT_APP": p.app.key.Name, "DAVIT_NAMESPACE": p.app.key.Namespace, "DAVIT_RELEASE": p.name, "DAVIT_URL": p.url,
		"DAVIT_INTERNAL_URL": p.app.engine.InternalURL + "/" + p.app.key.Namespace,
	})
	if c.Toolchain.Runtime == framework.RuntimeNode {
		return keepCompiled(env, c.dir)
	}
	return env
}

func (c *command) close() {
	closeLog(c.log)
	closeBox(c.box)
}

// explain adds to a failure what the sandbox and the log know of it.
func (c *command) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if c.box.OutOfMemory() {
		err = fault.Errorf("OutOfMemory", "the app was killed for using more than its %s of memory; raise run.resources.memory", humanize.IBytes(uint64(c.memory)))
	}
	lines := c.log.Tail(lastLines)
	if len(lines) == 0 {
		return fmt.Errorf("%w\nIt logged nothing", err)
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("  %.300s", line)
	}
	return fmt.Errorf("%w\nIts last log lines:\n%s", err, strings.Join(lines, "\n"))
}
