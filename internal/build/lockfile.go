package build

import (
	"context"
	"io"
	"path"
	"regexp"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
)

// maxTailSize is how much of an install's output is searched for the cause of a failure.
const maxTailSize = 64 << 10

var (
	staleLockfile = regexp.MustCompile(`are in sync|OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|lockfile needs to be updated|YN0028|lockfile is frozen`)
	refusedToken  = regexp.MustCompile(`\bE40[13]\b|FETCH_40[13]|40[13] (Unauthorized|Forbidden)|YN0041|- 40[13]\b|Failed to replace env|Environment variable not found`)
)

// runInstall runs the install command, and says how to mend the failures that it knows.
func (j Job) runInstall(ctx context.Context, ws workspace, env spec.Env) error {
	d := j.Plan.Dependencies
	// Without a lockfile to mark the project's root, Yarn would take a directory above for it.
	if name := path.Join(d.InstallDir, "yarn.lock"); d.Manager.Berry && !ws.exists(name) {
		if err := ws.replace(name, ""); err != nil {
			return err
		}
	}
	var output tail
	j.Log = io.MultiWriter(j.Log, &output)
	err := step{"Installing dependencies", d.Install, d.InstallDir, InstallFailed}.run(ctx, j, env)
	switch {
	case fault.Reason(err) != InstallFailed:
	case d.Lockfile != "" && staleLockfile.Match(output):
		return fault.Errorf(InstallFailed, "%s is out of date, so `%s` refused it; run `%s install`, commit %[1]s and deploy again",
			d.Lockfile, d.Install, d.PackageManager)
	case refusedToken.Match(output):
		return fault.Errorf(InstallFailed, "`%s` failed for want of a token that the registry accepts; pass the variable that .npmrc or .yarnrc.yml names with --build-env",
			d.Install)
	}
	return err
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxTailSize):]
	return len(p), nil
}
