package build

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/framework"
)

// install installs the dependencies and builds the app's siblings. It returns the environment for
// the steps that follow.
func (j Job) install(ctx context.Context, ws workspace, env spec.Env) (spec.Env, error) {
	if j.Plan.PackageManager == "" && !j.hasManifest(ws) {
		return env, nil
	}
	root, err := os.OpenRoot(j.Cache)
	if err != nil {
		return nil, fmt.Errorf("open the cache: %w", err)
	}
	defer root.Close()
	cache := workspace{root}

	if env, err = j.configureManagers(ws, cache, env); err != nil {
		return nil, fmt.Errorf("configure the package manager: %w", err)
	}
	manager, err := j.provideManager(ctx, cache, env)
	if err != nil {
		return nil, err
	}
	if len(j.Plan.Install) > 0 {
		if err := j.installPackages(ctx, ws, cache, env, manager); err != nil {
			return nil, err
		}
	}
	return env, j.runScripts(ctx, env, "Building", j.Plan.Siblings, Failed)
}

// hasManifest reports whether a build command of the user's own might call a package manager.
func (j Job) hasManifest(ws workspace) bool { return ws.exists(path.Join(j.Plan.Dir, "package.json")) }

// installPackages brings node_modules up to date, doing no more than the changes call for.
func (j Job) installPackages(ctx context.Context, ws, cache workspace, env spec.Env, manager string) error {
	last, next := readStamp(cache), j.stamp(manager)
	reusable := last.Setting == next.Setting && last.intact(ws)
	if reusable && last.Declared == next.Declared {
		fmt.Fprintln(j.Log, "==> Skipping the install: the dependencies have not changed")
		return j.runScripts(ctx, env, "Running the install script of", j.Plan.Hooks, InstallFailed)
	}

	if err := cache.root.RemoveAll(stampFile); err != nil {
		return fmt.Errorf("forget the last install: %w", err)
	}
	// Over an earlier install, managers leave out the hooks, whose files are gone.
	if !reusable || len(j.Plan.Hooks) > 0 {
		for _, name := range j.Plan.Installed() {
			if err := ws.root.RemoveAll(name); err != nil && !absent(err) {
				return fmt.Errorf("remove the last install: %w", err)
			}
		}
	}
	before := j.looseFiles(ws)
	if err := j.runInstall(ctx, ws, env); err != nil {
		return err
	}
	// What a dependency generates outside node_modules does not last, and only an install remakes it.
	if len(j.Plan.Hooks) == 0 {
		for _, name := range j.looseFiles(ws) {
			if _, known := slices.BinarySearch(before, name); !known {
				fmt.Fprintf(j.Log, "The install wrote %s, so the next build will install again.\n", name)
				return nil
			}
		}
	}
	next.Packages = j.installedPackages(ws)
	return next.write(cache)
}

func (j Job) runScripts(ctx context.Context, env spec.Env, heading string, scripts []framework.Script, reason string) error {
	for _, s := range scripts {
		name := s.Dir
		if name == "." {
			name = "the project"
		}
		if err := (step{heading + " " + name, s.Command, s.Dir, reason}).run(ctx, j, env); err != nil {
			return err
		}
	}
	return nil
}
