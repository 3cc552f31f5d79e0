package framework

import (
	"path"
	"slices"

	"davit.dev/davit/api/spec"
)

// spa builds the single-page apps of other tools than Vite.
func spa() builder {
	return builder{
		name:   "spa",
		sign:   "a dependency on Angular, Create React App, Vue CLI or Parcel",
		detect: clientOnly("@angular/cli", "react-scripts", "@vue/cli-service", "parcel"),
		plan: func(a *app) (*Plan, error) {
			if a.has("angular.json") {
				return a.angularPlan()
			}
			var build Command
			dirs := []string{a.webConfig("vue.config").path("outputDir", "dist"), "build"}
			switch tool := a.dependency("react-scripts", "@vue/cli-service", "parcel"); tool {
			case "react-scripts":
				build, dirs = Command{tool, "build"}, []string{"build", "dist"}
			case "@vue/cli-service":
				build = Command{"vue-cli-service", "build"}
			case "parcel":
				build = Command{tool, "build"}
			}
			p, err := a.webPlan(build, []string{"node_modules/.cache", ".parcel-cache"}, singlePages(dirs...)...)
			if err == nil && a.dependency("react-scripts") != "" {
				p.Env = p.Env.Over(spec.Env{"CI": "false"}) // Or each lint warning fails the build.
			}
			return p, err
		},
	}
}

// clientOnly returns a detector for apps that depend on one of the tools and have no server.
func clientOnly(tools ...string) func(*app) string {
	return func(a *app) string {
		start, _ := a.nodeStart()
		if a.hasRunCommand() || runsScript.MatchString(start.String()) || otherRuntime.MatchString(start.String()) {
			return ""
		}
		return dependsOn(tools...)(a)
	}
}

// singlePage is the output that publishes dir, and answers unknown paths with one of its pages.
func singlePage(dir, page string) Output {
	out := site(dir, path.Join(dir, page))
	out.Fallback = page
	return out
}

func singlePages(dirs ...string) []Output {
	var outputs []Output
	for i, dir := range dirs {
		if !slices.Contains(dirs[:i], dir) {
			outputs = append(outputs, singlePage(dir, "index.html"))
		}
	}
	return outputs
}
