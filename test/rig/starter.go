package rig

import "path/filepath"

// quietTools keeps the generators from reporting their use.
var quietTools = []string{"DO_NOT_TRACK=1", "NEXT_TELEMETRY_DISABLED=1", "ASTRO_TELEMETRY_DISABLED=1", "NUXT_TELEMETRY_DISABLED=1", "NG_CLI_ANALYTICS=false"}

// Generate runs a project generator from npm in a directory.
func Generate(dir, pkg string, args ...string) error {
	return Command{Dir: dir, Env: quietTools, Args: append([]string{"npx", "--yes", "--prefer-offline", pkg}, args...)}.Run().Err()
}

// TanStack generates the TanStack Start starter in parent, and returns its directory.
func TanStack(parent, name string, flags ...string) (string, error) {
	generator := TanStackGenerator(name, flags...)
	return filepath.Join(parent, name), Generate(parent, generator[0], generator[1:]...)
}

// TanStackGenerator returns the package and the arguments that generate the TanStack Start starter.
func TanStackGenerator(name string, flags ...string) []string {
	return append([]string{"@tanstack/cli@0.71.0", "create", name, "--yes", "--no-install", "--no-git", "--no-intent"}, flags...)
}
