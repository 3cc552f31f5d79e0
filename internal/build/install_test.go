package build_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/build"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/testenv"
)

// A history builds one app again and again in one workspace. Its commands are recorded and not run:
// the end-to-end tests have the real package managers.
type history struct {
	t     *testing.T
	job   build.Job
	files files
	// installs is what an install writes, and failure makes it fail with that output.
	installs files
	failure  string
}

func newHistory(t *testing.T, f files) *history {
	return &history{t: t, job: newJob(t, f, "web", spec.Config{}), files: f, installs: files{"node_modules/@s/a/index.js": ""}}
}

func (h *history) build() (commands string, err error) {
	testenv.Write(h.t, h.job.Workspace, h.files)
	h.job.Source = nil
	for _, name := range slices.Sorted(maps.Keys(h.files)) {
		h.job.Source = append(h.job.Source, source.Entry{Path: name, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(h.files[name])))})
	}
	h.job.Run = func(_ context.Context, args []string, dir string, _ []string, out io.Writer) error {
		commands += "." + strings.TrimPrefix(dir, h.job.Workspace) + ": " + strings.Join(args, " ") + "\n"
		if args[1] == "ci" {
			testenv.Write(h.t, dir, h.installs)
		}
		if h.failure != "" {
			fmt.Fprintln(out, h.failure)
			return errors.New("exit status 1")
		}
		return nil
	}
	_, err = build.Run(h.t.Context(), h.job)
	return commands, err
}

func (h *history) want(commands string) {
	h.t.Helper()
	if got, err := h.build(); got != commands || err != nil {
		h.t.Fatalf("ran\n%s(%v), want\n%s", got, err, commands)
	}
}

const npmCI = ".: npm ci --include=dev\n"

func monorepo() files {
	return files{
		"package.json": `{"workspaces": ["web", "lib"]}`, "package-lock.json": "{}",
		"web/package.json": `{"dependencies": {"@s/a": "1", "b": "file:../vendor/b"}}`, "web/server.js": "",
		"lib/package.json": "{}", "vendor/b/index.js": "",
	}
}

func TestOnlyWhatShapesAnInstallRepeatsIt(t *testing.T) {
	for name, want := range map[string]string{
		"web/server.js": "", "lib/index.js": "", "docs/package.json": "", "vendor/bb": "",
		"package-lock.json": npmCI, "package.json": npmCI, "lib/package.json": npmCI, ".npmrc": npmCI,
		"patches/a+1.0.0.patch": npmCI, "lib/prisma/schema.prisma": npmCI, "vendor/b/index.js": npmCI,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, monorepo())
			h.want(npmCI)
			h.files[name] += " "
			h.want(want)
			h.want("")
		})
	}
}

func TestAnInstallThatCannotBeTrustedStartsAfresh(t *testing.T) {
	for name, change := range map[string]func(*history){
		"another toolchain": func(h *history) { h.job.Toolchain.Version = "26.0.0" },
		"other settings":    func(h *history) { h.job.Env = spec.Env{"npm_config_omit": "optional"} },
		"an empty cache":    func(h *history) { h.job.Cache = t.TempDir() },
		"a broken stamp":    func(h *history) { testenv.Write(h.t, h.job.Cache, files{"installed.json": "{"}) },
		"a pruned package": func(h *history) {
			if err := os.RemoveAll(filepath.Join(h.job.Workspace, "node_modules/@s/a")); err != nil {
				h.t.Fatal(err)
			}
		},
		"a failed install since": func(h *history) {
			h.files["package-lock.json"], h.failure = "", "no space left"
			_, err := h.build()
			if h.files, h.failure = monorepo(), ""; err == nil {
				h.t.Fatal("the install did not fail")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, monorepo())
			h.want(npmCI)
			testenv.Write(t, h.job.Workspace, files{"lib/node_modules/old/addon.node": ""})
			change(h)
			h.want(npmCI)
			if _, err := os.Stat(filepath.Join(h.job.Workspace, "lib/node_modules/old")); err == nil {
				t.Error("the old packages are still there")
			}
		})
	}
}

func TestASkippedInstallStillRunsTheProjectsScripts(t *testing.T) {
	f := monorepo()
	f["package.json"] = `{"workspaces": ["web", "lib"], "scripts": {"prepare": "a", "postinstall": "b"}}`
	f["lib/package.json"] = `{"scripts": {"prepare": "c"}}`
	h := newHistory(t, f)
	h.want(npmCI)
	h.want("./lib: npm run prepare\n.: npm run postinstall\n.: npm run prepare\n")
}

func TestAnInstallThatWritesOutsideNodeModulesIsRepeated(t *testing.T) {
	h := newHistory(t, monorepo())
	h.installs["web/generated/client.js"] = ""
	h.want(npmCI)
	h.want(npmCI)
}

func TestInstallFailuresSayWhatToDo(t *testing.T) {
	for output, want := range map[string]string{
		"npm error `npm ci` can only install packages when your package.json and package-lock.json are in sync.": "run `npm install`, commit package-lock.json",
		"npm error code E401": "--build-env",
		"no space left":       "the build log",
	} {
		h := newHistory(t, monorepo())
		h.failure = output
		if _, err := h.build(); fault.Reason(err) != build.InstallFailed || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", output, err, want)
		}
	}
}
