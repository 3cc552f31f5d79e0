package framework

import (
	"path"

	"davit.dev/davit/api/spec"
)

const (
	svelteAuto   = "@sveltejs/adapter-auto"
	svelteNode   = "@sveltejs/adapter-node"
	svelteStatic = "@sveltejs/adapter-static"
)

// sveltekit builds SvelteKit with its Node or static adapter.
func sveltekit() builder {
	return builder{
		name:   "sveltekit",
		sign:   "a dependency on SvelteKit",
		detect: dependsOn("@sveltejs/kit"),
		plan: func(a *app) (*Plan, error) {
			config := a.webConfig("svelte.config", "vite.config")
			if !config.mentions(svelteAuto, svelteNode, svelteStatic) {
				if err := config.refuse("use "+svelteNode+" or "+svelteStatic+" instead",
					"@sveltejs/adapter-cloudflare", "@sveltejs/adapter-vercel", "@sveltejs/adapter-netlify"); err != nil {
					return nil, err
				}
			}
			p, err := a.webPlan(Command{"vite", "build"}, nil, a.svelteOutputs(config)...)
			// Left to itself, adapter-auto succeeds and leaves nothing to run.
			if err == nil && a.dependency(svelteAuto) != "" && (config.mentions(svelteAuto) || !config.mentions(svelteNode, svelteStatic)) {
				p.Caches = append(p.Caches, SubstituteDir)
				p.Substitute = &Substitute{
					Package: svelteNode, For: svelteAuto,
					Peer: "@sveltejs/kit", Versions: map[string]string{"1": "1.3.1", "2": "5.5.8", "3": "6.0.6"},
				}
			}
			return p, err
		},
	}
}

func (a *app) svelteOutputs(config webConfig) []Output {
	dir := config.path("out", "build")
	server := bundledServer(dir, "index.js", "client")
	// Without these the server guesses its origin, and refuses forms as coming from another site.
	server.Env = spec.Env{"PROTOCOL_HEADER": "x-forwarded-proto", "HOST_HEADER": "x-forwarded-host", "ADDRESS_HEADER": "x-forwarded-for"}
	if own, ok := a.ownServer(dir, server.When); ok {
		own.Env, own.Omit = server.Env, append(own.Omit, ".svelte-kit", SubstituteDir)
		return []Output{own}
	}

	pages := config.path("pages", "build")
	static := site(pages, path.Join(pages, config.path("fallback", "index.html")))
	static.Fallback = config.path("fallback", "")
	return likelier(config.mentions(svelteStatic) && !config.mentions(svelteAuto, svelteNode), static, server)
}
