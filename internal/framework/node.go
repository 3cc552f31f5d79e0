package framework

import (
	"path"
	"path/filepath"

	"davit.dev/davit/internal/fault"
)

// node builds a server that runs from its own directory, with its production dependencies.
func node() builder {
	return builder{
		name: "node",
		sign: "package.json or server.js",
		detect: func(a *app) string {
			if _, reason := a.nodeStart(); reason != "" {
				return reason
			}
			if file := a.first("package.json", pnpmWorkspaceFile); file != "" && static().detect(a) == "" {
				return "found " + a.path(file)
			}
			return ""
		},
		plan: func(a *app) (*Plan, error) {
			start, _ := a.nodeStart()
			if !a.hasRunCommand() && (start == nil || delegation.MatchString(start.String())) {
				// nodePlan reports a project that cannot be read.
				if proj, err := a.project(); err == nil && proj.dir == a.dir && len(proj.members) > 0 {
					return nil, proj.notAnApp()
				}
			}
			p, err := a.nodePlan(nodeServer(start))
			if err == nil && start == nil && !a.hasRunCommand() {
				return nil, fault.Errorf(NoStartCommand,
					"there is no way to start the app: %s has no start script and there is no server.js or index.js; add a start script, or set run.command in davit.yaml",
					a.path("package.json"))
			}
			return p, err
		},
	}
}

// nodeServer is the output of an app that was not bundled.
func nodeServer(start Command) Output {
	return Output{
		Files:    []string{"."},
		Omit:     NodeOmit(),
		Packages: Declared,
		Start:    start,
	}
}

// NodeOmit returns the patterns for what is left out of a Node package that ships as source.
func NodeOmit() []string {
	return []string{"**/node_modules", "**/.git", "**/.npmrc", "**/.yarnrc", "**/.yarnrc.yml", "**/.yarn", "**/.pnp.*"}
}

// nodeStart returns the command that starts the app and where it came from, if there is one.
func (a *app) nodeStart() (Command, string) {
	if start := a.startScript(); start != nil {
		return start, a.path("package.json") + " has a start script"
	}
	entry := a.first("server.js", "server.mjs", "server.cjs")
	// Beside a page, a file such as index.js is for the browser.
	if entry == "" && a.has("package.json") && !a.has("index.html") {
		main := path.Clean(a.pkg.Main)
		built := a.pkg.Scripts.Build != "" && path.Dir(main) != "."
		if filepath.IsLocal(main) && (built || a.has(main)) {
			return Command{"node", "./" + main}, a.path("package.json") + " names " + main + " as main"
		}
		entry = a.first("index.js", "index.mjs", "index.cjs", "app.js", "app.mjs", "app.cjs")
	}
	if entry == "" {
		return nil, ""
	}
	return Command{"node", entry}, "found " + a.path(entry)
}
