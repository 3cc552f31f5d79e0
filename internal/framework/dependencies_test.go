package framework_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bmatcuk/doublestar/v4"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// serverWith is an app with one dependency and more fields in its package.json.
func serverWith(fields string) files {
	return files{"server.js": "", "package.json": `{"dependencies": {"a": "1"}` + fields + `}`}
}

func TestThePackageManagerAndItsVersion(t *testing.T) {
	type release = framework.Manager
	plain := serverWith("")
	for name, tt := range map[string]struct {
		files   files
		install string
		want    release
	}{
		"no sign":         {plain, "npm install", release{}},
		"a pin":           {serverWith(`, "packageManager": " pnpm@9.1.0 "`), "pnpm install --no-frozen", release{Version: "9.1.0"}},
		"a pin with hash": {serverWith(`, "packageManager": "yarn@4.1.0+sha224.AB12"`), "yarn install", release{Version: "4.1.0", Hash: "sha224.ab12", Berry: true}},
		"a pin among two lockfiles": {
			serverWith(`, "packageManager": "bun@1.2.0"`).with("bun.lockb", "").with("yarn.lock", ""),
			"bun install --frozen-lockfile",
			release{Version: "1.2.0"},
		},
		"devEngines": {serverWith(`, "devEngines": {"packageManager": {"name": "npm", "version": "^10"}}`), "npm install", release{Version: "^10"}},
		"devEngines with a choice": {
			serverWith(`, "devEngines": {"packageManager": [{"name": "npm"}, {"name": "bun"}]}`).with("bun.lock", ""), "bun install --frozen", release{},
		},
		"pnpm 8's lockfile": {plain.with("pnpm-lock.yaml", "lockfileVersion: '6.0'\r\n"), "pnpm install --frozen", release{Version: "8"}},
		"engines and a lockfile": {
			serverWith(`, "engines": {"pnpm": "<10"}`).with("pnpm-lock.yaml", "lockfileVersion: '9.0'"), "pnpm install", release{Version: "<10, >=9"},
		},
		"Yarn 1's lockfile": {plain.with("yarn.lock", "# yarn lockfile v1"), "yarn install --frozen", release{Version: "1"}},
		"Yarn 3's lockfile": {plain.with("yarn.lock", "__metadata:\r\n  version: 6"), "yarn install --immutable", release{Version: "3", Berry: true}},
		"yarnPath":          {plain.with(".yarnrc.yml", "yarnPath: ./y.cjs").with("y.cjs", ""), "yarn install", release{Path: "y.cjs", Berry: true}},
	} {
		plan := detect(t, tt.files, ".", spec.Config{})
		if !strings.HasPrefix(plan.Install.String(), tt.install) || plan.Manager != tt.want {
			t.Errorf("%s: got %q with %+v, want %q with %+v", name, plan.Install, plan.Manager, tt.install, tt.want)
		}
	}
}

func TestProjectsThatCannotBeInstalled(t *testing.T) {
	root := func(start string) files {
		return files{"package.json": `{"workspaces": ["*"], "scripts": {"start": "` + start + `"}}`, "a/package.json": "{}", "b/package.json": "{}"}
	}
	crowd := root("node a")
	for i := range 2000 {
		crowd[fmt.Sprint(i, "/package.json")] = "{}"
	}
	for says, f := range map[string]files{
		`package manager "cnpm"`:    serverWith(`, "packageManager": "cnpm@1.0.0"`),
		"which is not a version":    serverWith(`, "packageManager": "pnpm@file:../x"`),
		"which is not a hash":       serverWith(`, "packageManager": "pnpm@9.0.0+md5.00"`),
		"which the source lacks":    serverWith("").with(".yarnrc.yml", "yarnPath: ../y.cjs"),
		"b/package.json is not":     root("node a").with("b/package.json", "{\n,}"),
		"the limit of 2000 members": crowd,
		"only members (a, b)":       root(""),
		"no app of its own":         root("turbo run start"),
		"choose one with --dir":     root("pnpm --filter a start"),
		"only members (c)":          {"pnpm-workspace.yaml": "packages: [c]", "c/package.json": "{}"},
	} {
		if _, err := framework.Detect(f.fs(), ".", spec.Config{}); fault.Reason(err) == "" || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want a fault that says %q", err, says)
		}
	}
}

func pnpmWorkspace() files {
	const build = `, "scripts": {"build": "make"}}`
	return files{
		"pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n  - libs/**\n  - '!apps/own'\n",
		"package.json":        "{\n\"description\": \"café\"\n}",
		"apps/[web]/package.json": `{"dependencies": {"a": "workspace:*"}, "devDependencies": {"plain": "*"},
			"scripts": {"start": "node ."}}`,
		"apps/own/package.json":    `{"packageManager": "pnpm@10.0.0", "dependencies": {"x": "1"}, "scripts": {"start": "node ."}}`,
		"libs/a/package.json":      `{"name": "a", "dependencies": {"alias": "workspace:../deep/z"}` + build,
		"libs/deep/z/package.json": `{"name": "z", "devDependencies": {"a": "*"}` + build,
		"libs/plain/package.json":  `{"name": "plain"}`,
		"libs/unused/package.json": `{"name": "unused"` + build,
	}
}

func TestSiblingsAreBuiltAfterWhatTheyNeed(t *testing.T) {
	plan := detect(t, pnpmWorkspace(), "apps/[web]", spec.Config{})
	if got, want := fmt.Sprint(plan.Siblings), "[{libs/deep/z pnpm run build} {libs/a pnpm run build}]"; got != want || plan.InstallDir != "." {
		t.Errorf("installs in %q and builds %s, want %s", plan.InstallDir, got, want)
	}
}

func TestAProjectThatIsNoMemberInstallsAlone(t *testing.T) {
	plan := detect(t, pnpmWorkspace(), "apps/own", spec.Config{})
	if plan.InstallDir != "apps/own" || !slices.Contains(plan.Install, "--ignore-workspace") || len(plan.Members) > 0 {
		t.Errorf("got %+v", plan.Dependencies)
	}
}

func TestOnlyAnInstallsResultIsKept(t *testing.T) {
	kept := detect(t, pnpmWorkspace(), "apps/[web]", spec.Config{}).Kept()
	for name, want := range map[string]bool{
		"node_modules": true, "apps/[web]/node_modules": true, "libs/deep/z/node_modules": true, "pnpm-lock.yaml": true,
		"apps/own/node_modules": false, "apps/w/node_modules": false, "libs/a/dist": false,
	} {
		if got := slices.ContainsFunc(kept, func(p string) bool { return doublestar.MatchUnvalidated(p, name) }); got != want {
			t.Errorf("%s is kept: %t, by %q", name, got, kept)
		}
	}
}

func TestManifestsSavedOnWindowsPlanAlike(t *testing.T) {
	want := detect(t, pnpmWorkspace(), "apps/[web]", spec.Config{})
	for name, save := range map[string]func(string) string{
		"BOM, CRLF and spaces": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", " \r\n") },
		"UTF-16": func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		f := pnpmWorkspace()
		for file := range f {
			f[file] = save(f[file])
		}
		if got := detect(t, f, "apps/[web]", spec.Config{}); !reflect.DeepEqual(got, want) || !slices.Contains(got.Manifests, "libs/unused/package.json") {
			t.Errorf("%s: got\n%+v, want\n%+v", name, got, want)
		}
	}
}

func TestIgnoredScriptsStayIgnored(t *testing.T) {
	f := serverWith(`, "scripts": {"//": ["a comment"], "postinstall": "a"}`)
	if hooks := detect(t, f, ".", spec.Config{}).Hooks; len(hooks) != 1 {
		t.Errorf("got %v, want postinstall", hooks)
	}
	if hooks := detect(t, f.with(".npmrc", "ignore-scripts = true"), ".", spec.Config{}).Hooks; len(hooks) != 0 {
		t.Errorf("got %v, want none", hooks)
	}
}

func FuzzProject(f *testing.F) {
	f.Add("package.json", `{"packageManager": "yarn@^1 || 4+sha1.00", "devEngines": {"packageManager": null}}`)
	f.Add("pnpm-workspace.yaml", "packages: ['**', '![']")
	f.Add(".yarnrc.yml", "yarnPath: /")
	f.Add("libs/a/package.json", `{"dependencies": {"a": "file:.", "b": "link:../../.."}}`)
	f.Fuzz(func(t *testing.T, name, content string) {
		if _, ok := pnpmWorkspace().with(".yarnrc.yml", "")[name]; !ok {
			return
		}
		if _, err := framework.Detect(pnpmWorkspace().with(name, content).fs(), "apps/[web]", spec.Config{}); err != nil && fault.Reason(err) == "" {
			t.Fatalf("got %v, want a plan or a fault", err)
		}
	})
}
