package framework

import "path"

// vite builds a single-page app with Vite.
func vite() builder {
	return builder{
		name: "vite",
		sign: "index.html with a dependency on Vite",
		detect: func(a *app) string {
			// Without a page, Vite bundles a library or another stack's assets.
			if !a.has(path.Join(a.webConfig("vite.config").path("root", "."), "index.html")) {
				return ""
			}
			return clientOnly("vite")(a)
		},
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("vite.config")
			if err := config.refuse("remove that plugin", "@cloudflare/vite-plugin"); err != nil {
				return nil, err
			}
			root := config.path("root", ".")
			dir := path.Join(root, "dist")
			if set := config.value("outDir"); set != "" {
				dir = below(path.Join(root, set), dir)
			}
			return a.webPlan(Command{"vite", "build"}, nil, singlePages(dir, "dist", "build")...)
		},
	}
}
