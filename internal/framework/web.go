package framework

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// webFrameworks lists the builders of JavaScript frameworks, each before those that it builds on.
func webFrameworks() []builder {
	all := []builder{
		tanstack(), next(), sveltekit(), astro(), nuxt(), reactRouter(), remix(),
		nest(), fastify(), hono(), express(),
		spa(), vite(),
	}
	for i, b := range all {
		all[i].detect = func(a *app) string {
			// Beside a Go program, package.json is for its tools.
			if reason := b.detect(a); reason != "" && golang().detect(a) == "" {
				return reason
			}
			return ""
		}
	}
	return all
}

// webPlan is a plan for Node that runs the framework's own command if there is no build script.
func (a *app) webPlan(build Command, caches []string, outputs ...Output) (*Plan, error) {
	p, err := a.nodePlan(outputs...)
	if err != nil {
		return nil, err
	}
	if p.Build == nil {
		p.Build = build
	}
	p.Caches = append(p.Caches, caches...)
	return p, nil
}

// runsScript matches a command line that runs a script on Node.
var runsScript = regexp.MustCompile(`(^|[\s;&|(])(node|nodemon|tsx|ts-node)\s`)

// ownServer returns the output for a start script that does more than start the framework, by its
// command line or by Node on one of the usual entry points. The whole app goes with it.
func (a *app) ownServer(usual ...string) (Output, bool) {
	start := a.startScript()
	if start == nil {
		return Output{}, false
	}
	script := start.String()
	if written := a.pkg.script("start"); a.pkg.script("prestart") != "" || strings.Contains(written, "&&") {
		script = a.pkg.script("prestart") + "&&" + written
	}
	// A step that only builds the app again is no reason to run the script.
	steps := slices.DeleteFunc(strings.Split(script, "&&"), func(step string) bool {
		step = strings.TrimSpace(step)
		return step == "" || strings.HasSuffix(step, " build") && !runsScript.MatchString(step)
	})
	own := len(steps) > 1
	if len(steps) == 1 && runsScript.MatchString(steps[0]) {
		words := strings.Fields(steps[0])
		own = len(words) != 2 || !slices.Contains(usual, path.Clean(words[1]))
	}
	return redirected(nodeServer(start)), own
}

func redirected(out Output) Output {
	out.Redirect = true
	return out
}

// bundledServer is the output of a bundler that leaves a server and files for browsers in dir.
func bundledServer(dir, entry, static string) Output {
	entry = path.Join(dir, entry)
	return Output{
		When: entry,
		// package.json tells Node whether .js files are ES modules.
		Files:    []string{"package.json", dir},
		Packages: Imported,
		Start:    Command{"node", entry},
		Static:   path.Join(dir, static),
	}
}

// fetchHandler is the output of a bundler that leaves a module to serve and files for browsers.
func fetchHandler(module, static string) Output {
	return Output{
		When:     module,
		Files:    []string{"package.json", path.Dir(module), static},
		Packages: Imported,
		Handler:  module,
		Start:    Command{"node", HandlerServer, module},
		Static:   static,
	}
}

// likelier returns a before b if first is set, and else b before a.
func likelier(first bool, a, b Output) []Output {
	if first {
		return []Output{a, b}
	}
	return []Output{b, a}
}
