package build

import (
	"bytes"
	"context"
	"io"
	"path"
	"regexp"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

const (
	// maxTailSize is how much of an install's output is searched for the cause of a failure.
	maxTailSize = 64 << 10
	// maxLockfileSize bounds a lockfile that is read.
	maxLockfileSize = 64 << 20
)

var (
	staleLockfile = regexp.MustCompile(`are in sync|OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|lockfile needs to be updated|YN0028|lockfile is frozen`)
	refusedToken  = regexp.MustCompile(`\bE40[13]\b|FETCH_40[13]|40[13] (Unauthorized|Forbidden)|YN0041|- 40[13]\b|Failed to replace env|Environment variable not found`)
	// Yarn 1 reports a refusal as it does a package that does not exist.
	hiddenPackage = regexp.MustCompile(`Couldn't find package "@`)
)

// runInstall runs the install command, and says how to mend the failures that it knows.
func (j Job) runInstall(ctx context.Context, ws workspace, env spec.Env) error {
	d := j.Plan.Dependencies
	// Without a lockfile to mark the project's root, Yarn would take a directory above for it.
	if name := path.Join(d.InstallDir, "yarn.lock"); d.Manager.Berry && !ws.exists(name) {
		if err := ws.provide(name, ""); err != nil {
			return err
		}
	}
	if d.PackageManager == "yarn" && !d.Manager.Berry && d.Lockfile != "" {
		if err := checkYarnMembers(ws, d); err != nil {
			return err
		}
	}
	var output tail
	j.Log = io.MultiWriter(j.Log, &output)
	err := step{"Installing dependencies", d.Install, d.InstallDir, InstallFailed}.run(ctx, j, env)
	switch {
	case fault.Reason(err) != InstallFailed:
	case d.Lockfile != "" && staleLockfile.Match(output):
		return outOfDate(d)
	case refusedToken.Match(output):
		return fault.Errorf(InstallFailed, "`%s` failed for want of a token that the registry accepts; pass the variable that .npmrc or .yarnrc.yml names with --build-env",
			d.Install)
	case hiddenPackage.Match(output):
		return fault.Errorf(InstallFailed, "`%s` could not find a package; check its name, and if it is private pass a token that the registry accepts with --build-env", d.Install)
	}
	return err
}

func outOfDate(d framework.Dependencies) error {
	return fault.Errorf(InstallFailed, "%s is out of date: it does not match package.json; run `%s install`, commit %[1]s and deploy again",
		d.Lockfile, d.PackageManager)
}

// checkYarnMembers does for a workspace's members what Yarn 1's --frozen-lockfile does only for its root.
func checkYarnMembers(ws workspace, d framework.Dependencies) error {
	lockfile, err := ws.read(d.Lockfile, maxLockfileSize)
	if err != nil {
		return err
	}
	members, siblings := make([]manifest, len(d.Members)), map[string]bool{}
	for i, dir := range d.Members {
		if members[i], err = readManifest(ws, dir); err != nil {
			return err
		}
		siblings[members[i].Name] = true
	}
	for _, m := range members {
		// Of a package that is listed twice, Yarn locks one range. It rewrites paths and addresses.
		locked := map[string]bool{}
		for _, some := range []map[string]string{m.Dependencies, m.DevDependencies, m.OptionalDependencies} {
			for name, version := range some {
				locked[name] = locked[name] || siblings[name] || strings.ContainsAny(version, ":/") || bytes.Contains(lockfile, []byte(name+"@"+version))
			}
		}
		for _, ok := range locked {
			if !ok {
				return outOfDate(d)
			}
		}
	}
	return nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxTailSize):]
	return len(p), nil
}
