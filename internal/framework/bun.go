package framework

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"

	"davit.dev/davit/internal/fault"
)

// bun builds a server that runs on Bun, from its own directory.
func bun() builder {
	return builder{
		name: "bun",
		sign: "a start script that runs bun or a call of Bun.serve",
		detect: func(a *app) string {
			_, reason := a.bunStart()
			return reason
		},
		plan: planBun,
	}
}

func planBun(a *app) (*Plan, error) {
	start, _ := a.bunStart()
	if start == nil {
		start = a.startScript()
	}
	if entry := a.bunEntry(); start == nil && entry != "" {
		start = Command{"bun", "./" + entry}
	}
	if start == nil && !a.hasRunCommand() {
		return nil, fault.Errorf(NoStartCommand, "there is no way to start the app: %s has no start script and no index.ts; add one, or set run.command in davit.yaml", a.place())
	}
	onBun := *a
	onBun.cfg.Framework = "bun" // Unless the project names another manager, Bun installs.
	p, err := onBun.nodePlan(nodeServer(start))
	if err != nil {
		return nil, err
	}
	engines, err := versionRange("Bun", "engines.bun in package.json", a.bunManifest().Engines.Bun)
	if err != nil {
		return nil, err
	}
	pinned, err := a.pinnedVersion("Bun", ".bun-version")
	p.Runtime, p.RuntimeVersion = RuntimeBun, intersect(pinned, engines)
	return p, err
}

var (
	callsBun = regexp.MustCompile(`(?:^|[\s;&|('])bunx?\s`)
	// bunOnFile finds the file that a script runs Bun on.
	bunOnFile = regexp.MustCompile(`^bun(?:\s+run)?(?:\s+--[\w-]+)*\s+([\w./-]+\.[cm]?[jt]sx?)$`)
	// frameworkTool matches the programs that frameworks' own builders do better without.
	frameworkTool = regexp.MustCompile(`\s(vite|astro|next|nuxt|nuxi|react-scripts|ng)(\s|$)`)
	servesWithBun = regexp.MustCompile(`\bBun\.serve\b|\bserve\b[^;]*\bfrom\s+["']bun["']`)
)

// bunStart returns the command that starts the app and the reason, if the app is one for Bun.
func (a *app) bunStart() (Command, string) {
	start := a.startScript()
	switch script := start.String(); {
	case callsBun.MatchString(script) && !frameworkTool.MatchString(script):
		return start, "the start script in " + a.path("package.json") + " runs bun"
	case start != nil:
		return nil, ""
	case callsBun.MatchString(a.procfile.web) && !callsStart.MatchString(a.procfile.web):
		return nil, a.procfile.name + " has a web command that runs bun"
	}
	// The starters of Hono and Elysia have only a script for development.
	if m := bunOnFile.FindStringSubmatch(a.pkg.script("dev")); m != nil && a.has(m[1]) && a.pkg.Scripts.Build == "" {
		return Command{"bun", "./" + path.Clean(m[1])}, "the dev script in " + a.path("package.json") + " runs bun"
	}
	if entry := a.bunEntry(); entry != "" && servesWithBun.MatchString(a.peek(entry)) {
		return Command{"bun", "./" + entry}, a.path(entry) + " calls Bun.serve"
	}
	return nil, ""
}

// bunEntry returns the app's main file, or "".
func (a *app) bunEntry() string {
	if main := path.Clean(cmp.Or(a.bunManifest().Module, a.pkg.Main)); filepath.IsLocal(main) && a.has(main) {
		return main
	}
	return a.first("index.ts", "index.tsx", "server.ts", "src/index.ts", "src/index.tsx", "src/server.ts", "index.js", "server.js")
}

// bunManifest is what only Bun reads of package.json.
type bunManifest struct {
	Module  string
	Engines struct{ Bun string }
}

func (a *app) bunManifest() bunManifest {
	var m bunManifest
	_ = json.Unmarshal([]byte(a.peek("package.json")), &m) // pkgErr says what is wrong with the file.
	return m
}
