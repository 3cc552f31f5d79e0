package rig

import "path/filepath"

// quietTools keeps the generators from reporting their use.
var quietTools = []string{"DO_NOT_TRACK=1", "NEXT_TELEMETRY_DISABLED=1", "ASTRO_TELEMETRY_DISABLED=1", "NUXT_TELEMETRY_DISABLED=1"}

// Generate runs a project generator from npm in a directory.
func Generate(dir, pkg string, args ...string) error {
	return Command{Dir: dir, Env: quietTools, Args: append([]string{"npx", "--yes", "--prefer-offline", pkg}, args...)}.Run().Err()
}

// TanStack generates the TanStack Start starter in parent, and returns its directory.
func TanStack(parent, name string, flags ...string) (string, error) {
	args := append([]string{"create", name, "--yes", "--no-install", "--no-git", "--no-intent"}, flags...)
	return filepath.Join(parent, name), Generate(parent, "@tanstack/cli@0.71.0", args...)
}
