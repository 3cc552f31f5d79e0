package framework

import "path"

// tanstack builds TanStack Start. With Nitro its build leaves a whole server; without, a fetch
// handler that imports its dependencies.
func tanstack() builder {
	return builder{
		name:   "tanstack",
		sign:   "a dependency on TanStack Start",
		detect: dependsOn("@tanstack/react-start", "@tanstack/solid-start", "@tanstack/vue-start"),
		plan: func(a *app) (*Plan, error) {
			nitro := nitroServer()
			bare := fetchHandler("dist/server/server.js", "dist/client")
			switch start := a.startScript(); {
			case runsOwnServer(start, nitro.When, bare.When):
				return a.nodePlan(nodeServer(start))
			case a.dependency("nitro", "nitro-nightly", "nitropack", "@tanstack/nitro-v2-vite-plugin") != "":
				return a.nodePlan(nitro, bare)
			}
			return a.nodePlan(bare, nitro)
		},
	}
}

// runsOwnServer reports whether start runs Node on anything but one of the usual entry points.
func runsOwnServer(start Command, usual ...string) bool {
	if len(start) == 0 || start[0] != "node" {
		return false
	}
	for _, entry := range usual {
		if len(start) == 2 && path.Clean(start[1]) == entry {
			return false
		}
	}
	return true
}

// nitroServer is the output of Nitro's Node preset, which holds its own dependencies.
func nitroServer() Output {
	const entry = ".output/server/index.mjs"
	return Output{When: entry, Files: []string{".output"}, Start: Command{"node", entry}, Static: ".output/public"}
}

// fetchHandler is the output of a bundler that leaves a module to serve and files for browsers.
func fetchHandler(module, static string) Output {
	return Output{
		When: module,
		// package.json tells Node whether .js files are ES modules.
		Files:    []string{"package.json", path.Dir(module), static},
		Packages: Imported,
		Handler:  module,
		Start:    Command{"node", HandlerServer, module},
		Static:   static,
	}
}
