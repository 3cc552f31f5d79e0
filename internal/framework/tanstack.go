package framework

import "cmp"

// tanstack builds TanStack Start. With Nitro its build leaves a whole server; without, a fetch
// handler that imports its dependencies.
func tanstack() builder {
	return builder{
		name:   "tanstack",
		sign:   "a dependency on TanStack Start",
		detect: dependsOn("@tanstack/react-start", "@tanstack/solid-start", "@tanstack/vue-start"),
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("vite.config", "nitro.config")
			if err := cmp.Or(
				config.refuse("remove that plugin", "@cloudflare/vite-plugin", "@netlify/vite-plugin-tanstack-start"),
				config.refuseNitroPreset(),
			); err != nil {
				return nil, err
			}
			nitro := nitroServer()
			bare := fetchHandler("dist/server/server.js", "dist/client")
			outputs := likelier(a.dependency("nitro", "nitro-nightly", "nitropack", "@tanstack/nitro-v2-vite-plugin") != "", nitro, bare)
			if own, ok := a.ownServer(nitro.When, bare.When); ok {
				outputs = []Output{own}
			}
			return a.webPlan(Command{"vite", "build"}, nil, outputs...)
		},
	}
}
