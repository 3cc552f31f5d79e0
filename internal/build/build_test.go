package build_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/artifact"
	"davit.dev/davit/internal/build"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/toolchain"
)

type files = map[string]string

// newJob plans a workspace of files. Content that starts with "-> " makes a link.
func newJob(t *testing.T, f files, dir string, cfg spec.Config) build.Job {
	t.Helper()
	workspace := testenv.Tree(t, f)
	for name, content := range f {
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			name = filepath.Join(workspace, name)
			if err := errors.Join(os.Remove(name), os.Symlink(target, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	plan, err := framework.Detect(os.DirFS(workspace), dir, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return build.Job{
		Plan: plan, Toolchain: spec.Toolchain{Runtime: plan.Runtime, Platform: "linux/amd64"},
		Workspace: workspace, Cache: t.TempDir(), Log: t.Output(),
		Run: func(ctx context.Context, args []string, dir string, env []string, out io.Writer) error {
			cmd := exec.CommandContext(ctx, "/usr/bin/env", args...)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, out, out
			return cmd.Run()
		},
	}
}

// builtJob is a job whose files already hold all that its steps would make.
func builtJob(t *testing.T, f files, dir string) build.Job {
	t.Helper()
	job := newJob(t, f, dir, spec.Config{})
	job.Plan.Install, job.Plan.Build = nil, nil
	return job
}

func install(t *testing.T, job *build.Job, program string) {
	t.Helper()
	job.Installation = toolchain.Installation{Bin: filepath.Dir(testenv.Tool(t, program))}
}

func run(t *testing.T, job build.Job) build.Result {
	t.Helper()
	result, err := build.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantLayer(t *testing.T, result build.Result, name string, want ...string) {
	t.Helper()
	var got []string
	if i := slices.IndexFunc(result.Layers, func(l artifact.Layer) bool { return l.Name == name }); i >= 0 {
		got = result.Layers[i].Paths
	}
	if !slices.Equal(got, want) {
		t.Errorf("layer %s has\n%q, want\n%q", name, got, want)
	}
}

// startCommand removes all that is not in the result's layers, and returns its start command.
func startCommand(t *testing.T, job build.Job, result build.Result) *exec.Cmd {
	t.Helper()
	err := fs.WalkDir(os.DirFS(job.Workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for dir := range framework.Upward(name) {
			if slices.ContainsFunc(result.Layers, func(l artifact.Layer) bool { return slices.Contains(l.Paths, dir) }) {
				return nil
			}
		}
		return os.Remove(filepath.Join(job.Workspace, name))
	})
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), result.Config.Start[0], result.Config.Start[1:]...)
	cmd.Dir, cmd.Stderr = filepath.Join(job.Workspace, result.Config.Dir), t.Output()
	return cmd
}

func TestGoProgramRunsWithItsFilesAndNoToolchain(t *testing.T) {
	job := newJob(t, files{
		"go.mod": "\ufeffmodule shop\r\n\r\ngo 1.22\r\n",
		"cmd/api/main.go": `package main
			import "os"
			func main() { data, _ := os.ReadFile("web/vendor/page.txt"); os.Stdout.Write(data) }`,
		"cmd/api/testdata/case": "",
		"web/vendor/page.txt":   "hello",
	}, ".", spec.Config{})
	install(t, &job, "go")
	// The developer's own cache spares compiling the standard library.
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	job.Env = spec.Env{"GOCACHE": strings.TrimSpace(string(out)), "HOME": os.Getenv("HOME")}

	result := run(t, job)
	wantLayer(t, result, "app", "bin/api", "web/vendor/page.txt")
	if result.Config.Toolchain.Runtime != "" {
		t.Errorf("the program needs %+v to run", result.Config.Toolchain)
	}
	if out, err := startCommand(t, job, result).Output(); string(out) != "hello" {
		t.Errorf("the program printed %q, %v", out, err)
	}
}

func TestWorkspaceMemberIsBuiltByNPMAndRunsWithItsSibling(t *testing.T) {
	job := newJob(t, files{
		"package.json": `{"workspaces": ["apps/*", "libs/*"]}`,
		"apps/web/package.json": "\ufeff" + `{"name": "web", "dependencies": {"greeting": "*"}, "devDependencies": {"compiler": "file:../../compiler"},
			"scripts": {"build": "compile >out.js", "prestart": "printf '1 '", "start": "node out.js"}}`,
		"libs/greeting/package.json": `{"name": "greeting", "version": "1.0.0"}`,
		"libs/greeting/index.js":     `module.exports = "hello"`,
		"compiler/package.json":      `{"name": "compiler", "version": "1.0.0", "bin": {"compile": "compile"}}`,
		"compiler/compile":           "#!/bin/sh\necho 'console.log(require(\"greeting\"))'",
	}, "apps/web", spec.Config{})
	install(t, &job, "npm")
	job.Env = spec.Env{"NODE_ENV": "production", "NPM_CONFIG_OFFLINE": "true"}

	result := run(t, job)
	wantLayer(t, result, "dependencies", "libs/greeting/index.js", "libs/greeting/package.json", "node_modules/greeting")
	if out, err := startCommand(t, job, result).Output(); string(out) != "1 hello\n" {
		t.Errorf("the app printed %q, %v", out, err)
	}
}

func TestStaticSiteShipsNoDotfiles(t *testing.T) {
	result := run(t, builtJob(t, files{
		"site/index.html": "", "site/a/b.css": "", "site/.well-known/security.txt": "",
		"site/.htpasswd": "", "site/a/.hidden/c": "", "site/.well-known/.d": "", "site/davit.yaml": "", "other": "",
	}, "site"))
	wantLayer(t, result, "app", "site/.well-known/security.txt", "site/a/b.css", "site/index.html")
	want := artifact.Config{Toolchain: spec.Toolchain{Platform: "linux/amd64"}, Dir: "site", Static: &artifact.Static{Dir: "site"}}
	if !reflect.DeepEqual(result.Config, want) {
		t.Errorf("got %+v, want %+v", result.Config, want)
	}
}

func TestThePlanReportsTheOutputThatWasBuilt(t *testing.T) {
	result := run(t, builtJob(t, files{
		"package.json":             `{"dependencies": {"@tanstack/react-start": "1", "react": "1"}}`,
		".output/server/index.mjs": `import "react"`, ".output/public/a.js": "", "node_modules/react/index.js": "", "src/a.tsx": "",
	}, "."))
	wantLayer(t, result, "app", ".output/public/a.js", ".output/server/index.mjs")
	wantLayer(t, result, "dependencies")
	if result.Plan.Start != "node .output/server/index.mjs" || result.Config.Static.Dir != ".output/public" {
		t.Errorf("got %+v and %+v", result.Plan, result.Config.Static)
	}
}

func TestTheEnvironmentIsClean(t *testing.T) {
	t.Setenv("DAVIT_TOKEN", "the server's own")
	t.Setenv("https_proxy", "http://127.0.0.1:1")
	job := newJob(t, files{"go.mod": "module a", "a.go": "package main"}, ".", spec.Config{Build: spec.Build{Command: "env"}, Run: spec.Run{Command: "a"}})
	var log strings.Builder
	job.Log, job.Installation.Bin = &log, "/toolchain/bin"
	job.Env = spec.Env{"HASH": "$2a$HOME", "GOTOOLCHAIN": "auto", "GOFLAGS": "-tags=a"}
	testenv.Write(t, job.Workspace, files{"a": ""})
	run(t, job)

	for _, want := range []string{
		"==> Building\n$ env\n", "\nHASH=$2a$HOME\n", "\nHOME=" + job.Cache + "\n", "\nPATH=/toolchain/bin:", "\nhttps_proxy=http://127.0.0.1:1\n",
		"\nGOTOOLCHAIN=local\n", "\nCGO_ENABLED=0\n", "\nGOWORK=off\n", "\nGOFLAGS=-modcacherw -buildvcs=false -tags=a\n",
	} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	if strings.Contains(log.String(), "DAVIT_TOKEN") {
		t.Error("the build saw the server's token")
	}
}

func TestFailures(t *testing.T) {
	for command, want := range map[string]struct{ reason, says string }{
		"exit 3":              {build.Failed, "exit status 3"},
		"true":                {build.NoOutput, "no directory www"},
		"touch www":           {build.NoOutput, "no directory www"},
		"mkdir www; >www/.a":  {build.NoOutput, "no files to deploy in www"},
		"mkdir www":           {build.NoOutput, "no files to deploy in www"},
		`ln -s "$HOME" ./www`: {build.NoOutput, "no directory www"},
	} {
		job := newJob(t, files{}, ".", spec.Config{Build: spec.Build{Command: command, Output: "www"}})
		if _, err := build.Run(t.Context(), job); fault.Reason(err) != want.reason || !strings.Contains(err.Error(), want.says) {
			t.Errorf("%s: got %v, want %+v", command, err, want)
		}
	}
}

func TestAMissingOutputIsNamed(t *testing.T) {
	_, err := build.Run(t.Context(), builtJob(t, files{"package.json": `{"dependencies": {"@tanstack/react-start": "1"}}`}, "."))
	if fault.Reason(err) != build.NoOutput || !strings.Contains(err.Error(), "dist/server/server.js or .output/server/index.mjs") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingIsNotAFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	job := newJob(t, files{}, ".", spec.Config{Build: spec.Build{Command: "true", Output: "www"}})
	if _, err := build.Run(ctx, job); !errors.Is(err, context.Canceled) || fault.Reason(err) != "" {
		t.Errorf("got %v", err)
	}
}
