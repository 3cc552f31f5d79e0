package build

import (
	"context"
	"path/filepath"

	"davit.dev/davit/api/spec"
)

// install installs the dependencies, and returns the environment for the steps that follow.
func (j Job) install(ctx context.Context, _ workspace, env spec.Env) (spec.Env, error) {
	env = env.Over(spec.Env{
		"NPM_CONFIG_CACHE":           filepath.Join(j.Cache, "npm"),
		"NPM_CONFIG_AUDIT":           "false",
		"NPM_CONFIG_FUND":            "false",
		"NPM_CONFIG_UPDATE_NOTIFIER": "false",
	})
	return env, step{"Installing dependencies", j.Plan.Install, j.Plan.InstallDir, InstallFailed}.run(ctx, j, env)
}
