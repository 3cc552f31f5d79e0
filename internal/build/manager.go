package build

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

const (
	// managersDir, in the cache, has a directory for each release of a package manager.
	managersDir = "managers"
	// maxManagerSize bounds a release that is read to check its hash.
	maxManagerSize = 128 << 20
)

// provideManager puts the plan's package manager on env's PATH, and returns a name for its release.
func (j Job) provideManager(ctx context.Context, cache workspace, env spec.Env) (string, error) {
	name, want := j.Plan.PackageManager, j.Plan.Manager
	if name == "" || j.toolchainHasManager() {
		return name, nil
	}
	if want.Path != "" {
		const bin = "own-yarn" // Not in managersDir, which the build's user must be the one to make.
		script := "#!/bin/sh\nexec node '" + strings.ReplaceAll(filepath.Join(j.Workspace, want.Path), "'", `'\''`) + "' \"$@\"\n"
		if err := cache.replace(bin+"/yarn", script); err != nil {
			return "", fmt.Errorf("provide Yarn: %w", err)
		}
		j.putOnPath(env, bin)
		return want.Path, cache.root.Chmod(bin+"/yarn", 0o755)
	}

	release := j.managerRelease()
	id := sha256.Sum256([]byte(release + "+" + want.Hash))
	dir := fmt.Sprintf("%s/%s-%x", managersDir, name, id[:8])
	if ready := path.Join(dir, "ready"); !cache.exists(ready) {
		if err := j.fetchManager(ctx, cache, env, dir, release); err != nil {
			return "", err
		}
		if err := cache.replace(ready, release); err != nil {
			return "", fmt.Errorf("record %s: %w", release, err)
		}
	}
	fmt.Fprintf(j.Log, "==> Using %s\n", release)
	j.putOnPath(env, path.Join(dir, "node_modules/.bin"))
	return release, nil
}

// putOnPath puts a directory of the cache before the toolchain, which has an npm of its own.
func (j Job) putOnPath(env spec.Env, dir string) {
	env["PATH"] = filepath.Join(j.Cache, dir) + string(os.PathListSeparator) + env["PATH"]
}

// fetchManager installs a release into a directory of the cache. None of it runs before its hash is checked.
func (j Job) fetchManager(ctx context.Context, cache workspace, env spec.Env, dir, release string) error {
	if err := cache.root.RemoveAll(dir); err != nil {
		return fmt.Errorf("clear the directory for %s: %w", release, err)
	}
	fmt.Fprintf(j.Log, "==> Fetching %s\n", release)
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "npm_config_") && pnpmVariables()[name] != ""
	})
	// pnpm and Bun put their native program in place with an install script.
	env["NPM_CONFIG_DANGEROUSLY_ALLOW_ALL_SCRIPTS"], env["NPM_CONFIG_LOGLEVEL"] = "true", "error"
	run := func(args ...string) error {
		err := j.Run(ctx, args, j.Cache, env.List(), j.Log)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return fault.Errorf(InstallFailed, "cannot fetch %s with npm: %w; check the version in package.json, and that the server has npm and reaches its registry", release, err)
		}
		return nil
	}
	abs := filepath.Join(j.Cache, dir)
	install := func(what string) error {
		return run("npm", "install", "--prefix", abs, "--no-save", "--include=optional", "--ignore-scripts=false", what)
	}

	switch want := j.Plan.Manager; {
	case want.Hash == "" || j.Plan.PackageManager == "bun": // No tool defines what a hash of Bun covers.
		return install(release)
	case want.Berry: // The hash is that of the one script, and the package runs nothing as it is installed.
		if err := install(release); err != nil {
			return err
		}
		return verify(cache, path.Join(dir, "node_modules", berryPackage, "bin/yarn.js"), release, want)
	}
	// The build's own user makes the directory, so that npm may write there.
	if err := run("/bin/sh", "-c", `mkdir -p "$1" && cd "$1" && npm pack "$2"`, "sh", abs, release); err != nil {
		return err
	}
	names := list(cache, dir)
	i := slices.IndexFunc(names, func(name string) bool { return path.Ext(name) == ".tgz" })
	if i < 0 {
		return fmt.Errorf("npm left no archive of %s", release)
	}
	if err := verify(cache, names[i], release, j.Plan.Manager); err != nil {
		return err
	}
	return install(filepath.Join(j.Cache, names[i]))
}

func verify(cache workspace, name, release string, want framework.Manager) error {
	data, err := cache.read(name, maxManagerSize)
	if err != nil {
		return fmt.Errorf("check the hash of %s: %w", release, err)
	}
	algorithm, digest, _ := strings.Cut(want.Hash, ".")
	sum := cmp.Or(map[string]hash.Hash{"sha1": sha1.New(), "sha224": sha256.New224(), "sha256": sha256.New(), "sha384": sha512.New384()}[algorithm], sha512.New())
	sum.Write(data)
	if got := hex.EncodeToString(sum.Sum(nil)); got != digest {
		return fault.Errorf(InstallFailed, "%s from the registry has the hash %s.%s, not the one that package.json pins; correct packageManager, or check the registry",
			release, algorithm, got)
	}
	return nil
}
