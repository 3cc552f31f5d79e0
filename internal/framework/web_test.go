package framework_test

import (
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// webApp has a package.json with a start script, if one is given, and dependencies. A name that
// ends in "*" is a development dependency.
func webApp(start string, dependencies ...string) files {
	var prod, dev []string
	for _, name := range dependencies {
		if name, ok := strings.CutSuffix(name, "*"); ok {
			dev = append(dev, `"`+name+`": "1"`)
		} else {
			prod = append(prod, `"`+name+`": "1"`)
		}
	}
	return files{"package.json": `{"scripts": {"build": "make", "start": "` + start + `"},
		"dependencies": {` + strings.Join(prod, ",") + `}, "devDependencies": {` + strings.Join(dev, ",") + `}}`}
}

func TestWebFrameworks(t *testing.T) {
	const routes = "node .davit/serve.mjs .davit/handler.mjs"
	page := func(f files) files { return f.with("index.html", "") }
	for name, tt := range map[string]struct {
		files                              files
		framework, start, static, fallback string
	}{
		"Next":          {webApp("next start", "next"), "next", "node server.js", ".davit/static", ""},
		"Next exported": {webApp("", "next").with("next.config.ts", "\ufeff{\r\n output: 'export' }"), "next", "", "out", ""},
		"Next exported only in a comment": {
			webApp("", "next").with("next.config.js", `{ a: "**/*.css", // output: "export"`+"\n}"), "next", "node server.js", ".davit/static", "",
		},
		"Next with its own server":  {webApp("NODE_ENV=production node app.js", "next", "express"), "next", "NODE_ENV=production node app.js", "", ""},
		"Next after a migration":    {webApp("migrate && next start", "next"), "next", "migrate && next start", "", ""},
		"Next built again to start": {webApp("next build && next start", "next"), "next", "node server.js", ".davit/static", ""},
		"SvelteKit":                 {webApp("node build", "@sveltejs/kit*", "vite*"), "sveltekit", "node build/index.js", "build/client", ""},
		"SvelteKit as a single page": {
			webApp("", "@sveltejs/kit*").with("svelte.config.js", `import a from "@sveltejs/adapter-static"; a({pages: "www", fallback: "200.html"})`),
			"sveltekit", "", "www", "200.html",
		},
		"Astro":                           {webApp("astro dev", "astro", "@astrojs/netlify"), "astro", "", "dist", ""},
		"Astro on Node":                   {webApp("", "astro").with("astro.config.mjs", `"@astrojs/node"`), "astro", "node dist/server/entry.mjs", "dist/client", ""},
		"Nuxt":                            {webApp("", "nuxt"), "nuxt", "node .output/server/index.mjs", ".output/public", ""},
		"React Router":                    {webApp("react-router-serve build/server/index.js", "@react-router/dev*"), "react-router", routes, "build/client", ""},
		"Remix with Vite":                 {webApp("", "@remix-run/dev*").with("vite.config.ts", ""), "remix", routes, "build/client", ""},
		"Remix with its compiler":         {webApp("", "@remix-run/dev*"), "remix", routes, "public", ""},
		"Vite":                            {page(webApp("vite preview", "react-router", "vite*")), "vite", "", "dist", "index.html"},
		"Vite with a client for Hono":     {page(webApp("", "hono", "vite*")), "vite", "", "dist", "index.html"},
		"Vite with Express to test":       {page(webApp("", "express*", "vite*")), "vite", "", "dist", "index.html"},
		"Vite with a root":                {webApp("", "vite*").with("src/index.html", "").with("vite.config.js", `{root: "src", outDir: "../www"}`), "vite", "", "www", "index.html"},
		"Vite with an output outside":     {page(webApp("", "vite*")).with("vite.config.js", `{outDir: "../www"}`), "vite", "", "dist", "index.html"},
		"Vite behind a server":            {page(webApp("node server.js", "vite*")), "node", "node server.js", "", ""},
		"Express that depends on Vite":    {page(webApp("", "express", "vite*")).with("server.js", ""), "express", "node server.js", "", ""},
		"Express compiled to start":       {webApp("npm run build && node dist/a.js", "express"), "express", "node dist/a.js", "", ""},
		"Go with Vite for its tooling":    {page(webApp("", "vite*")).with("go.mod", goMod).with("main.go", mainPackage), "go", "./bin/shop", "", ""},
		"Create React App":                {webApp("react-scripts start", "react-scripts", "express"), "spa", "", "build", "index.html"},
		"Angular":                         {webApp("ng serve", "@angular/cli*").with("angular.json", `{"projects": {"shop": {}}}`), "spa", "", "dist/shop/browser", "index.html"},
		"Hono":                            {webApp("node dist/index.js", "hono", "@hono/node-server"), "hono", "node dist/index.js", "", ""},
		"Fastify":                         {webApp("fastify start app.js", "fastify"), "fastify", "fastify start app.js", "", ""},
		"NestJS is not compiled to start": {webApp("nest start", "@nestjs/core", "express"), "nest", "node dist/main.js", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			plan := detect(t, tt.files, ".", spec.Config{})
			out := plan.Outputs[0]
			got := []string{plan.Framework, out.Start.String(), out.Static, out.Fallback}
			if want := []string{tt.framework, tt.start, tt.static, tt.fallback}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			if !strings.Contains(plan.Reason, "package.json") && !strings.Contains(plan.Reason, "go.mod") {
				t.Errorf("the reason %q names no file", plan.Reason)
			}
		})
	}
}

func TestAdaptersForOtherHostsAreRefused(t *testing.T) {
	for says, f := range map[string]files{
		"svelte.config.js uses @sveltejs/adapter-vercel": webApp("", "@sveltejs/kit").with("svelte.config.js", `import "@sveltejs/adapter-vercel"`),
		"astro.config.ts uses @astrojs/netlify":          webApp("", "astro").with("astro.config.ts", `import "@astrojs/netlify"`),
		"vite.config.ts uses @cloudflare/vite-plugin":    webApp("", "@react-router/dev").with("vite.config.ts", `import "@cloudflare/vite-plugin"`),
		`nuxt.config.ts sets the preset "vercel"`:        webApp("", "nuxt").with("nuxt.config.ts", `{nitro: {preset: "vercel"}}`),
		"@hono/node-server":                              webApp("", "hono", "wrangler*"),
	} {
		_, err := framework.Detect(f.fs(), ".", spec.Config{})
		if fault.Reason(err) != framework.OtherHost || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want it to say %q", err, says)
		}
	}
}

func TestViteWithoutAPageIsNotAWebApp(t *testing.T) {
	f := webApp("", "vite*").with("manage.py", "")
	if plan, err := framework.Detect(f.fs(), ".", spec.Config{}); err == nil {
		t.Errorf("planned %+v", plan.Summary())
	}
}

func TestSvelteKitGetsAnAdapterOnlyInPlaceOfAuto(t *testing.T) {
	f := webApp("", "@sveltejs/kit*", "@sveltejs/adapter-auto*")
	for adapter, want := range map[string]bool{"auto": true, "node": false, "static": false} {
		plan := detect(t, f.with("vite.config.ts", `import "@sveltejs/adapter-`+adapter+`"`), ".", spec.Config{})
		if got := plan.Substitute != nil; got != want {
			t.Errorf("with adapter-%s, the substitute is %+v", adapter, plan.Substitute)
		}
	}
}

func TestNextKeepsThePublicFilesThatItMayGuard(t *testing.T) {
	for file, want := range map[string]bool{"README.md": true, "src/middleware.ts": false, "proxy.js": false, "next.config.js": false} {
		out := detect(t, webApp("", "next").with(file, "async headers() {}"), ".", spec.Config{}).Outputs[0]
		if got := slices.ContainsFunc(out.Links, func(l framework.Link) bool { return l.Name == out.Static }); got != want {
			t.Errorf("with %s, the router serves public files: %v", file, got)
		}
	}
}

func TestBuildOutputMovesASinglePageApp(t *testing.T) {
	out := detect(t, webApp("", "vite*").with("index.html", ""), ".", spec.Config{Build: spec.Build{Output: "www"}}).Outputs[0]
	if out.When != "" || !slices.Equal(out.Files, []string{"www"}) || out.Fallback != "index.html" {
		t.Errorf("got %+v", out)
	}
}

func FuzzWebConfig(f *testing.F) {
	f.Add(`{ distDir: "../a", outDir: '/b', /* root: "c" */ out: "" } // "`)
	f.Add(`{"projects": {"../../x": {"architect": {"build": {"options": {"outputPath": {"base": "/"}}}}}}}`)
	f.Fuzz(func(t *testing.T, code string) {
		for dependency, file := range map[string]string{
			"next": "next.config.js", "vite": "vite.config.js", "astro": "astro.config.js", "@sveltejs/kit": "svelte.config.js",
			"@react-router/dev": "react-router.config.js", "@angular/cli": "angular.json",
		} {
			plan, err := framework.Detect(webApp("", dependency).with("index.html", "").with(file, code).fs(), ".", spec.Config{})
			if err != nil {
				if fault.Reason(err) == "" {
					t.Fatalf("%s: %v is not a fault", file, err)
				}
				continue
			}
			for _, out := range plan.Outputs {
				for _, name := range slices.Concat(out.Files, plan.Caches, []string{out.When, out.Static, out.Dir}) {
					if strings.HasPrefix(name, "/") || slices.Contains(strings.Split(name, "/"), "..") {
						t.Fatalf("%s: %q leaves the app", file, name)
					}
				}
			}
		}
	})
}
