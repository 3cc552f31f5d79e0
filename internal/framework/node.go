package framework

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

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
			if a.has("package.json") && static().detect(a) == "" {
				return "found " + a.path("package.json")
			}
			return ""
		},
		plan: func(a *app) (*Plan, error) {
			start, _ := a.nodeStart()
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
func NodeOmit() []string { return []string{"**/node_modules", "**/.git", "**/.npmrc"} }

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

// plainNode matches a script that runs Node and means the same with no shell.
var plainNode = regexp.MustCompile(`^node([ \t]+[\w@%+=:,./-]+)+$`)

// startScript returns what "npm start" would run, or nil. Leaving npm out saves its start-up time
// and memory, and lets signals reach the app.
func (a *app) startScript() Command {
	script := strings.TrimSpace(a.pkg.Scripts.Start)
	switch prestart := strings.TrimSpace(a.pkg.Scripts.Prestart); {
	case script == "":
		return nil
	case prestart != "":
		return shell("(" + prestart + "\n) || exit\n" + script)
	case plainNode.MatchString(script):
		return strings.Fields(script)
	}
	return shell(script)
}
