package framework

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
)

// denoAddress makes the first Deno.serve listen where it must, whatever port the code names.
const denoAddress = `export DENO_SERVE_ADDRESS="tcp:$HOST:$PORT"; `

// deno builds a server that runs on Deno. The artifact holds Deno's cache, so it starts offline.
func deno() builder {
	return builder{
		name: "deno",
		sign: "deno.json",
		detect: func(a *app) string {
			name := a.first(denoConfigs()...)
			if name == "" {
				return ""
			}
			// A deno.json may be there only to format or publish a project that Node builds.
			config, err := a.readDenoConfig(a.dir)
			script := a.pkg.script("start")
			switch {
			case err != nil, config.task("start") != "", strings.HasPrefix(script, "deno "):
			case script != "", a.pkg.Scripts.Build != "":
				return ""
			case !a.hasRunCommand() && a.denoEntry(config) == "" && static().detect(a) != "":
				return ""
			}
			return "found " + a.path(name)
		},
		plan:             planDeno,
		prelude:          denoAddress,
		runsBuildCommand: true,
	}
}

func planDeno(a *app) (*Plan, error) {
	config, err := a.readDenoConfig(a.dir)
	if err != nil {
		return nil, err
	}
	root, err := a.denoWorkspace()
	if err != nil {
		return nil, err
	}
	version, err := a.pinnedVersion("Deno", ".dvmrc")
	if err != nil {
		return nil, err
	}
	entry := a.denoEntry(config)
	start := a.denoStart(config, entry)
	if start == nil && !a.hasRunCommand() {
		return nil, fault.Errorf(NoStartCommand, "there is no way to start the app: %s has no start task and no main.ts; add a start task to deno.json, or set run.command in davit.yaml", a.place())
	}

	p := &Plan{Runtime: RuntimeDeno, RuntimeVersion: version, Build: a.denoBuild(config, entry)}
	// The cache is named for what it must hold, so that a dependency that was dropped does not ship.
	declared := sha256.New()
	for _, dir := range slices.Compact([]string{a.above(root), "."}) {
		for _, name := range append(denoConfigs(), "package.json", "deno.lock") {
			if name = path.Join(dir, name); a.has(name) {
				fmt.Fprint(declared, a.peek(name))
				if path.Ext(name) != ".lock" {
					p.Manifests = append(p.Manifests, a.path(name))
				}
			}
		}
	}
	cache := fmt.Sprintf(".davit/deno-%x", declared.Sum(nil)[:6])
	p.Env, p.Caches = spec.Env{"DENO_DIR": cache}, []string{cache}
	p.Outputs = []Output{{
		Files: []string{a.above(root)},
		// These parts of the cache are tied to the workspace's path.
		Omit:  []string{"**/.git", "**/.davit/deno-*/{gen/file,*_cache_v*}"},
		Start: start,
	}}
	return p, nil
}

// denoBuild fetches what the configuration declares, builds, and fetches what the entry imports by URL.
func (a *app) denoBuild(config denoConfig, entry string) Command {
	const install = "deno install --allow-import" // Otherwise only a few well-known hosts may be imported from.
	steps := []string{install}
	if command := strings.TrimSpace(a.cfg.Build.Command); command != "" {
		steps = append(steps, "sh -c "+quote(command))
	} else if config.task("build") != "" || a.pkg.Scripts.Build != "" {
		steps = append(steps, "deno task build")
	}
	if entry != "" {
		steps = append(steps, install+" --entrypoint "+quote(entry))
	}
	return shell(strings.Join(steps, " && "))
}

var (
	// denoModule finds the module that a command runs.
	denoModule = regexp.MustCompile(`\bdeno\s(?:[^;&|]*?\s)??((?:\./)?\w[\w./-]*\.[cm]?[jt]sx?)(?:\s|$)`)
	// plainDeno matches a task that means the same to /bin/sh as to Deno's own shell.
	plainDeno     = regexp.MustCompile(`^deno( [\w@%+=:,./-]+)+$`)
	exportsServer = regexp.MustCompile(`\bexport\s+default\b`)
)

// denoEntry returns the module that starts the app, or "". The build may be what makes it.
func (a *app) denoEntry(config denoConfig) string {
	for _, command := range []string{a.procfile.web, config.task("start"), a.pkg.script("start"), config.task("serve")} {
		if m := denoModule.FindStringSubmatch(command); m != nil {
			return m[1]
		}
	}
	if m := denoModule.FindStringSubmatch(config.task("dev")); m != nil && strings.HasPrefix(config.task("dev"), "deno serve ") {
		return m[1]
	}
	return a.first("main.ts", "main.tsx", "main.js", "server.ts", "server.js", "index.ts", "src/main.ts", "src/server.ts", "src/index.ts")
}

// denoStart returns the start task or else runs the entry, with all permissions: the sandbox confines it.
func (a *app) denoStart(config denoConfig, entry string) Command {
	const serve = `deno serve --host "$HOST" --port "$PORT"`
	task := cmp.Or(config.task("start"), a.pkg.script("start"))
	switch source := a.peek(entry); {
	case plainDeno.MatchString(task) && len(config.Tasks["start"].Dependencies) == 0:
		return shell(denoAddress + "exec " + task)
	case task != "":
		return shell(denoAddress + "exec deno task start")
	case entry == "":
		return nil
	case exportsServer.MatchString(source) && !strings.Contains(source, "Deno.serve("), strings.HasPrefix(config.task("serve"), "deno serve "):
		return shell("exec " + serve + " -A " + quote(entry))
	}
	return shell(denoAddress + "exec deno run -A " + quote(entry))
}
