package framework

import "davit.dev/davit/internal/fault"

const astroNode = "@astrojs/node"

// astro builds Astro as a site, or as a server if it has the Node adapter.
func astro() builder {
	return builder{
		name:   "astro",
		sign:   "a dependency on Astro",
		detect: dependsOn("astro"),
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("astro.config")
			if !config.mentions(astroNode) {
				if err := config.refuse("run `npx astro add node`, or remove the adapter for a static site",
					"@astrojs/cloudflare", "@astrojs/vercel", "@astrojs/netlify"); err != nil {
					return nil, err
				}
			}
			dir := config.path("outDir", "dist")
			server := bundledServer(dir, "server/entry.mjs", "client")
			// Unless it has a list of domains, Astro takes itself for localhost and refuses forms.
			// The router passes on only the app's own domains, so the empty list becomes "any".
			server.Edit = &Edit{Scripts: dir + "/server/**/*.mjs", Old: `"allowedDomains":\s*\[\]`, New: `"allowedDomains":[{}]`}
			outputs := likelier(config.mentions(astroNode), server, site(dir, dir+"/index.html"))
			if !config.mentions("adapter") {
				outputs = append(outputs, site(dir, dir)) // A site need not have a page at its root.
			}
			if own, ok := a.ownServer(server.When); ok {
				outputs = []Output{own}
			} else if config.mentions(astroNode) && config.value("mode") == "middleware" {
				return nil, fault.Errorf(NoStartCommand,
					`there is no way to start the app: %s puts %s in middleware mode; set its mode to "standalone", or add a start script`,
					config[0].name, astroNode)
			}
			return a.webPlan(Command{"astro", "build"}, []string{"node_modules/.astro"}, outputs...)
		},
	}
}
