package build_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"davit.dev/davit/internal/build"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
	"davit.dev/davit/internal/testenv"
)

func svelteKitJob(t *testing.T, version string) build.Job {
	t.Helper()
	return builtJob(t, files{
		"package.json": `{"devDependencies": {"@sveltejs/kit": "*", "@sveltejs/adapter-auto": "*"}}`,
		"node_modules/@sveltejs/kit/package.json":          `{"version": "` + version + `"}`,
		"node_modules/@sveltejs/adapter-auto/package.json": `{"type": "module", "exports": "./index.js"}`,
		"node_modules/@sveltejs/adapter-auto/index.js":     "",
	}, ".")
}

func TestTheNodeAdapterIsInstalledOnceAndLoadedInPlaceOfAuto(t *testing.T) {
	job := svelteKitJob(t, "2.1.0")
	install(t, &job, "node")
	job.Plan.Build = framework.Command{"node", "--input-type=module", "-e", `import "@sveltejs/adapter-auto"`}
	var installed []string
	execute := job.Run
	job.Run = func(ctx context.Context, args []string, dir string, env []string, out io.Writer) error {
		if args[0] != "npm" {
			return execute(ctx, args, dir, env, out)
		}
		installed = append(installed, args[len(args)-1])
		const adapter = framework.SubstituteDir + "/node_modules/@sveltejs/adapter-node/"
		testenv.Write(t, dir, files{
			adapter + "package.json": `{"type": "module", "exports": "./index.js"}`,
			adapter + "index.js":     `import fs from "node:fs"; fs.mkdirSync("build", {recursive: true}); fs.writeFileSync("build/index.js", "")`,
		})
		return nil
	}
	for range 2 {
		wantLayer(t, run(t, job), "app", "build/index.js", "package.json")
	}
	if len(installed) != 1 || !strings.HasPrefix(installed[0], "@sveltejs/adapter-node@5.") {
		t.Errorf("installed %q", installed)
	}
}

func TestAnUnknownSvelteKitMustBringItsOwnAdapter(t *testing.T) {
	_, err := build.Run(t.Context(), svelteKitJob(t, "99.0.0"))
	if fault.Reason(err) != fault.Invalid || !strings.Contains(err.Error(), "99.0.0") {
		t.Errorf("got %v", err)
	}
}
