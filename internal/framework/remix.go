package framework

// remix builds Remix 2, with Vite or with its own compiler.
func remix() builder {
	return builder{
		name:   "remix",
		sign:   "a dependency on @remix-run/dev",
		detect: dependsOn("@remix-run/dev"),
		plan: func(a *app) (*Plan, error) {
			const factory = "@remix-run/node"
			config := a.webConfig("vite.config", "remix.config")
			if err := config.refuse("remove it, and depend on "+factory,
				"cloudflareDevProxyVitePlugin", "@vercel/remix", "@netlify/remix-adapter", "@netlify/remix-edge-adapter"); err != nil {
				return nil, err
			}
			if _, own := a.ownServer(); !own && a.script("vite.config") == "" {
				server := routesServer(config.path("serverBuildPath", "build/index.js"), "public", factory)
				return a.webPlan(Command{"remix", "build"}, []string{".cache"}, server)
			}
			return a.webPlan(Command{"remix", "vite:build"}, nil, a.routerOutputs(config, factory)...)
		},
	}
}
