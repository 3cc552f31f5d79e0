package local

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/dustin/go-humanize"

	"davit.dev/davit/internal/appfile"
	"davit.dev/davit/internal/build"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/store"
)

// Build waits for a place in the queue, builds, and stores the artifact. When ctx ends, so does
// the build, with the context's cause.
func (e *Engine) Build(ctx context.Context, job engine.Job) (engine.Built, error) {
	a := e.app(job.Build.AppKey())
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.closed, func() { cancel(context.Cause(a.closed)) })()

	if a.building.Acquire(ctx, 1) != nil {
		return engine.Built{}, context.Cause(ctx)
	}
	defer a.building.Release(1)
	if e.queue.Acquire(ctx, 1) != nil {
		return engine.Built{}, context.Cause(ctx)
	}
	defer e.queue.Release(1)
	if err := context.Cause(a.closed); err != nil {
		return engine.Built{}, err
	}

	ctx, stop := context.WithTimeoutCause(ctx, e.BuildTimeout, fault.Errorf("DeadlineExceeded",
		"the build took longer than the limit of %s; make it faster, or raise the server's --build-timeout", e.BuildTimeout))
	defer stop()
	log, err := e.Store.Logs.Writer(store.BuildLog(job.Build), "", slices.Collect(maps.Values(job.Secrets)))
	if err != nil {
		return engine.Built{}, fmt.Errorf("open the build's log: %w", err)
	}
	defer closeLog(log)
	built, err := a.build(ctx, job, log)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
		fmt.Fprintf(log, "==> Stopped: %v\n", err)
	}
	return built, err
}

func (a *app) build(ctx context.Context, job engine.Job, log io.Writer) (engine.Built, error) {
	e, inputs := a.engine, job.Build.Spec.Inputs
	if err := e.Store.Data.CheckSpace(); err != nil {
		return engine.Built{}, err
	}
	snapshot, err := e.Store.Sources(a.key).Open(inputs.Snapshot)
	if err != nil {
		return engine.Built{}, err
	}
	defer snapshot.Close()
	plan, err := framework.Detect(snapshot, inputs.Dir, inputs.Config)
	if err != nil {
		return engine.Built{}, err
	}
	summary := plan.Summary()
	job.Started(summary)
	fmt.Fprintf(log, "==> Framework: %s (%s)\n", summary.Framework, summary.Reason)

	installation, err := e.toolchains.Locate(ctx, inputs.Toolchain, log)
	if err != nil {
		return engine.Built{}, err
	}
	workspace, err := a.checkOut(ctx, snapshot, inputs.Dir)
	if err != nil {
		return engine.Built{}, fmt.Errorf("prepare the workspace: %w", err)
	}
	defer workspace.Close()
	result, err := build.Run(ctx, build.Job{
		Plan: plan, Toolchain: inputs.Toolchain, Installation: installation,
		Workspace: workspace.Name(), Cache: a.path("cache"), Source: snapshot.Index(),
		Env: job.Secrets.Over(inputs.Config.Build.Env),
		Run: e.Run, Log: log,
	})
	if err != nil {
		return engine.Built{}, err
	}
	digest, size, err := e.Store.Artifacts(a.key).Push(ctx, job.Build.Name, workspace, result.Config, result.Layers, a.path("scratch"))
	if err != nil {
		return engine.Built{}, fmt.Errorf("store the artifact: %w", err)
	}
	fmt.Fprintf(log, "==> Stored the artifact (%s)\n", humanize.IBytes(uint64(size)))
	return engine.Built{Plan: result.Plan, Artifact: digest, Size: size}, nil
}

// checkOut leaves out davit.yaml, which is not among a build's inputs.
func (a *app) checkOut(ctx context.Context, snapshot *source.Snapshot, dir string) (*os.Root, error) {
	for _, name := range []string{"work", "scratch"} {
		if err := removeAll(a.path(name)); err != nil {
			return nil, err
		}
	}
	if err := a.makeDirs("work", "scratch", "cache"); err != nil {
		return nil, err
	}
	workspace, err := os.OpenRoot(a.path("work"))
	if err != nil {
		return nil, err
	}
	if err := snapshot.Extract(ctx, workspace, path.Join(dir, appfile.Name)); err != nil {
		workspace.Close()
		return nil, err
	}
	return workspace, nil
}

func (a *app) makeDirs(names ...string) error {
	for _, name := range names {
		if err := os.MkdirAll(a.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Run runs a program that cannot outlive the server.
func (e *Engine) Run(ctx context.Context, args []string, dir string, env []string, out io.Writer) error {
	return e.Guardian.Run(ctx, process.Command{Args: args, Dir: dir, Env: env, Output: out})
}

// closeLog drops the error: a log that cannot be written does not fail what it records.
func closeLog(log io.Closer) { _ = log.Close() }
