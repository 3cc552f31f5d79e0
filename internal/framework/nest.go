package framework

import "strings"

// nest builds NestJS. Its usual start script compiles the app again, so the result runs instead.
func nest() builder {
	return builder{
		name:   "nest",
		sign:   "a dependency on NestJS",
		detect: dependsOn("@nestjs/core"),
		plan: func(a *app) (*Plan, error) {
			if start := a.startScript(); start != nil && !strings.Contains(start.String(), "nest start") {
				return a.nodePlan(redirected(nodeServer(start)))
			}
			var outputs []Output
			// TypeScript outside src, such as a seed script, moves the compiled files a level down.
			for _, main := range []string{"dist/main.js", "dist/src/main.js"} {
				out := redirected(nodeServer(Command{"node", main}))
				out.When, out.Omit = main, append(out.Omit, "{src,test}/**/*.ts", "**/*.tsbuildinfo")
				outputs = append(outputs, out)
			}
			return a.webPlan(Command{"nest", "build"}, nil, outputs...)
		},
	}
}
