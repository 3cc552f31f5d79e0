package framework

import (
	"cmp"
	"regexp"
)

var nuxtGenerate = regexp.MustCompile(`\b(nuxt|nuxi|run|yarn|pnpm) generate\s*$`)

// nuxt builds Nuxt, whose build leaves a Nitro server and whose generate leaves a site.
func nuxt() builder {
	return builder{
		name:   "nuxt",
		sign:   "a dependency on Nuxt",
		detect: dependsOn("nuxt"),
		plan: func(a *app) (*Plan, error) {
			if err := a.webConfig("nuxt.config").refuseNitroPreset(); err != nil {
				return nil, err
			}
			server := nitroServer()
			generated := singlePage(server.Static, "200.html")
			outputs := likelier(nuxtGenerate.MatchString(cmp.Or(a.cfg.Build.Command, a.pkg.Scripts.Build)), generated, server)
			if own, ok := a.ownServer(server.When); ok {
				outputs = []Output{own}
			}
			return a.webPlan(Command{"nuxt", "build"}, []string{"node_modules/.cache"}, outputs...)
		},
	}
}
