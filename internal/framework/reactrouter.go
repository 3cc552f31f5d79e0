package framework

// reactRouter builds React Router in framework mode. As a library it is part of a Vite app.
func reactRouter() builder {
	return builder{
		name:   "react-router",
		sign:   "a dependency on @react-router/dev",
		detect: dependsOn("@react-router/dev"),
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("react-router.config", "vite.config")
			if err := config.refuse("remove it, and depend on @react-router/node",
				"@cloudflare/vite-plugin", "@vercel/react-router", "@netlify/vite-plugin-react-router"); err != nil {
				return nil, err
			}
			return a.webPlan(Command{"react-router", "build"}, nil, a.routerOutputs(config, "react-router")...)
		},
	}
}

// routerOutputs returns the layouts that React Router and Remix have in common.
func (a *app) routerOutputs(config webConfig, factory string) []Output {
	if own, ok := a.ownServer(); ok {
		return []Output{own}
	}
	dir := config.path("buildDirectory", "build")
	client := dir + "/client"
	server := routesServer(dir+"/server/"+config.path("serverBuildFile", "index.js"), client, factory)
	// The fallback has another name when index.html is a prerendered page.
	sites := []Output{singlePage(client, "__spa-fallback.html"), singlePage(client, "index.html")}
	if config.value("ssr") == "false" && !config.mentions("process.env") {
		return sites
	}
	return append([]Output{server}, sites...)
}

// routesServer serves a server build without the framework's own command, which loads Express and
// ignores X-Forwarded-Proto.
func routesServer(module, static, factory string) Output {
	out := fetchHandler(module, static)
	out.HandlerFactory, out.Start = factory, Command{"node", HandlerServer, HandlerModule}
	return out
}
