package framework

import (
	"path"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
)

// next builds Next.js as a standalone server, unless its configuration asks for a static export.
func next() builder {
	return builder{
		name:   "next",
		sign:   "a dependency on Next.js",
		detect: dependsOn("next"),
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("next.config")
			dist := config.path("distDir", ".next")
			exported := config.path("distDir", "out")
			export := site(exported, exported)

			whole, own := a.ownServer(dist + "/standalone/server.js")
			if !own {
				whole = redirected(nodeServer(Command{"next", "start"}))
			}
			whole.When, whole.Omit = dist+"/BUILD_ID", append(whole.Omit, dist+"/cache")
			// Turbopack reaches the packages that it does not bundle through these links.
			whole.Files = append(whole.Files, dist+"/node_modules")

			var outputs []Output
			switch {
			case own || a.hasRunCommand():
				return a.webPlan(Command{"next", "build"}, []string{dist + "/cache"}, whole)
			case config.value("output") == "export" && !config.mentions("process.env"):
				outputs = []Output{export}
			default:
				// The server's place depends on the root of its trace, which the configuration may move.
				for _, root := range slices.Backward(slices.Collect(Upward(a.dir))) {
					outputs = append(outputs, a.nextStandalone(config, dist, root))
				}
				outputs = append(outputs, export)
			}
			p, err := a.webPlan(Command{"next", "build"}, []string{dist + "/cache"}, outputs...)
			if err == nil {
				// These change Next's defaults, so the app's own configuration still decides.
				p.Env, p.RootVariable = p.Env.Over(spec.Env{"NEXT_PRIVATE_STANDALONE": "true"}), "NEXT_PRIVATE_OUTPUT_TRACE_ROOT"
			}
			return p, err
		},
	}
}

// nextStandalone is the server that Next leaves when it traces files from the directory root.
func (a *app) nextStandalone(config webConfig, dist, root string) Output {
	const static = ".davit/static"
	dir := path.Join(dist, "standalone", strings.TrimPrefix(a.dir+"/", root+"/"))
	out := Output{
		When:  dir + "/server.js",
		Files: []string{dist + "/standalone", dist + "/static", "public"},
		Links: []Link{
			{Name: path.Join(dir, "public"), Target: "public"},
			{Name: path.Join(dir, dist, "static"), Target: dist + "/static"},
			{Name: static + "/_next/static", Target: dist + "/static"},
		},
		Dir:   dir,
		Start: Command{"node", "server.js"},
		// Under a loopback address, Next takes its middleware's rewrites for another server's.
		Env:      spec.Env{"HOSTNAME": "localhost"},
		Redirect: true,
		Static:   static,
	}
	if !a.nextRoutesPublicFiles(config) {
		out.Links = append(out.Links, Link{Name: static, Target: "public", Merge: true})
	}
	return out
}

// nextRoutesPublicFiles reports whether Next may answer for a public file otherwise than the
// router would.
func (a *app) nextRoutesPublicFiles(config webConfig) bool {
	for _, name := range []string{"middleware", "proxy", "src/middleware", "src/proxy"} {
		if a.script(name) != "" || a.first(name+".tsx", name+".jsx") != "" {
			return true
		}
	}
	return a.has("public/index.html") || config.mentions("basePath", "headers", "redirects", "rewrites", "pageExtensions")
}
