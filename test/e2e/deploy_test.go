//go:build e2e

package e2e_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
	"davit.dev/davit/test/rig"
)

func TestUpDeploysTheExample(t *testing.T) {
	checkout, err := rig.Checkout()
	check(t, err)
	p := up(t, filepath.Join(checkout, "examples", "hello"))
	testenv.Eventually(t, "the URL is printed", func() bool { return strings.Contains(p.Output(), p.URL("hello")+"\n") })
	contains(t, p.get("hello", "/"), "Hello from Davit")
	lacks(t, p.Output(), "level=")
}

func TestStaticSiteNeedsNoProcess(t *testing.T) {
	p := up(t)
	app := p.deploy("site", testenv.Tree(t, files{
		"index.html": "home", "docs/index.html": "docs", ".env": "TOKEN=1", "notes.txt": "private", ".davitignore": "notes.txt",
		"davit.yaml": "serving: {scale: {min: 1}}",
	}))
	equal(t, "URL", app.URL, p.URL("site"))
	equal(t, "/", p.get("site", "/"), "home")
	equal(t, "/docs/", p.get("site", "/docs/"), "docs")
	for _, path := range []string{"/.env", "/notes.txt", "/davit.yaml", "/%2e%2e/config.json"} {
		equal(t, path, p.fetch(app.URL+path).Status, http.StatusNotFound)
	}
	equal(t, "instances", p.status("site").Instances, 0)
}

func TestSameInputsBuildOnce(t *testing.T) {
	p := up(t)
	dir := nodeApp(t, "one")
	equal(t, "first", p.deploy("web", dir).Release, "web-v1")
	equal(t, "unchanged", p.deploy("web", dir).Release, "web-v1")
	equal(t, "variable", p.deploy("web", dir, "-e", "A=1").Release, "web-v2")
	testenv.Write(t, dir, files{"davit.yaml": "run: {env: {B: two}, command: node server.js}"})
	equal(t, "run settings in the file", p.deploy("web", dir).Release, "web-v3")
	equal(t, "serving setting", p.deploy("web", dir, "--sleep-after", "1h").Release, "web-v3")
	equal(t, "builds", len(p.builds("web")), 1)

	p.ok("env", "set", "web", "VITE_TITLE=shop")
	equal(t, "builds after a public variable", len(p.builds("web")), 2)
	p.deploy("web", dir, "--rebuild")
	equal(t, "builds after --rebuild", len(p.builds("web")), 3)
}

func (p *platform) env(app string) map[string]string {
	p.t.Helper()
	var env map[string]string
	check(p.t, json.Unmarshal([]byte(p.get(app, "/env")), &env))
	return env
}

func TestEnvironmentIsCleanAndExact(t *testing.T) {
	p := newPlatform(t)
	p.Env = []string{"SERVER_ONLY=1"}
	p.start()
	envFile := filepath.Join(testenv.Tree(t, files{
		"vars": "\ufeffexport HASH=$2b$10$abc\r\nKEY=\"line 1\r\nline 2\"\r\nANCHOR=abc#def # comment\r\n",
	}), "vars")
	p.deploy("web", nodeApp(t, "one", files{"davit.yaml": "run: {env: {A: file, B: file}}"}), "--env-file", envFile, "-e", "B=a=b,c")
	env := p.env("web")
	for name, want := range map[string]string{
		"HASH": "$2b$10$abc", "KEY": "line 1\nline 2", "ANCHOR": "abc#def", "A": "file", "B": "a=b,c",
		"DAVIT_URL": p.URL("web"), "NODE_ENV": "production", "SERVER_ONLY": "",
	} {
		equal(t, name, env[name], want)
	}
	p.ok("env", "unset", "web", "B")
	equal(t, "B once unset", p.env("web")["B"], "file")
	failed(t, p.Davit("env", "unset", "web", "A"), "davit.yaml")
}

func TestSecretsAppearNowhere(t *testing.T) {
	const secret = "correct-horse-battery"
	p := up(t)
	dir := nodeApp(t, "one", files{"davit.yaml": "build: {command: 'echo token $NPM_TOKEN'}"})
	seen := p.ok("deploy", dir, "--name", "web", "-e", "DATABASE_URL="+secret, "--build-env", "NPM_TOKEN="+secret).Stderr
	contains(t, seen, "token ***")
	equal(t, "the app's value", p.env("web")["DATABASE_URL"], secret)
	equal(t, "the build's variable at run time", p.env("web")["NPM_TOKEN"], "")

	crash := p.Davit("env", "set", "web", "CRASH=1")
	failed(t, crash, "cannot reach the database at ***")
	seen += crash.Stderr + p.ok("env", "web", "-o", "json").Stdout + p.ok("logs", "web").Stdout + p.Output() +
		p.kubectlOK("", "get", "davit,events", "-o", "yaml")
	lacks(t, seen, secret)

	check(t, p.Stop())
	check(t, filepath.WalkDir(p.Data(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestRollback(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"), "-e", "MODE=old")
	failed(t, p.Davit("rollback", "web"), "no earlier healthy Release")
	p.deploy("web", nodeApp(t, "two"), "-e", "MODE=new")

	contains(t, p.ok("rollback", "web").Stderr, "restores the old variables", "MODE")
	equal(t, "code", p.get("web", "/"), "one")
	equal(t, "MODE", p.env("web")["MODE"], "old")

	failed(t, p.Davit("deploy", nodeApp(t, "bad", files{"server.js": "process.exit(1)"}), "--name", "web"))
	equal(t, "code after a failed deploy", p.get("web", "/"), "one")
	failed(t, p.Davit("rollback", "web", "3"), "never been healthy")

	for _, value := range []string{"after a failed deploy", "after a rollback"} {
		p.ok("env", "set", "web", "EXTRA="+value)
		equal(t, "code "+value, p.get("web", "/"), "one")
		equal(t, "EXTRA", p.env("web")["EXTRA"], value)
		p.deploy("web", nodeApp(t, "two"))
		p.ok("rollback", "web")
	}

	p.deploy("web", nodeApp(t, "three"))
	equal(t, "code after a deploy", p.get("web", "/"), "three")
}

func TestHistoryIsBounded(t *testing.T) {
	p := up(t, "--keep", "2")
	for i := range 8 {
		p.deploy("web", nodeApp(t, strconv.Itoa(i)), "-e", "ROUND=round-"+strconv.Itoa(i))
	}
	for range 3 {
		failed(t, p.Davit("deploy", nodeApp(t, "7"), "--name", "web", "-e", "CRASH=1"))
	}
	var kept []string
	for _, r := range output[[]wire.Release](p, "releases", "web") {
		kept = append(kept, r.Release+" "+string(r.Status))
	}
	equal(t, "releases", strings.Join(kept, ", "), "web-v11 failed, web-v10 failed, web-v8 ready, web-v7 ready")
	equal(t, "builds", len(p.builds("web")), 4)
	equal(t, "secrets", strings.Count(p.kubectlOK("", "get", "secrets", "-o", "name"), "\n"), 4)
	testenv.Eventually(t, "old artifacts are deleted", func() bool {
		unpacked, _ := os.ReadDir(filepath.Join(p.Data(), "apps", "default", "web", "artifacts"))
		return len(unpacked) == 2
	})
	p.ok("rollback", "web")
	equal(t, "the kept Release", p.get("web", "/"), "6")
}

func TestGitSource(t *testing.T) {
	p := up(t)
	repo := testenv.Tree(t, files{"README.md": "a monorepo", "sites/docs/index.html": "first"})
	first := commit(t, repo)
	p.deploy("docs", "file://"+repo, "--dir", "sites/docs")
	equal(t, "commit", output[[]wire.Release](p, "releases", "docs")[0].Commit, first)

	testenv.Write(t, repo, files{"sites/docs/index.html": "second"})
	commit(t, repo)
	p.deploy("docs", "file://"+repo, "--dir", "sites/docs")
	equal(t, "the branch's new commit", p.get("docs", "/"), "second")
	p.deploy("docs", "file://"+repo, "--dir", "sites/docs", "--ref", first)
	equal(t, "the named commit", p.get("docs", "/"), "first")
	failed(t, p.Davit("deploy", "file://"+repo, "--name", "docs", "--ref", "nope"), "nope")
}

func TestApply(t *testing.T) {
	p := up(t)
	repo := nodeApp(t, "one")
	commit(t, repo)
	apply := func(password, more string) rig.Result {
		cmd := p.Command("apply", "-f", "-")
		cmd.Stdin = strings.ReplaceAll("\ufeff"+`apiVersion: davit.dev/v1
kind: App
metadata: {name: web}
spec:
  source: {git: {url: "file://`+repo+`"}}
  run: {secrets: [db]`+more+`}
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {PASSWORD: `+password+"}\n", "\n", "\r\n")
		return cmd.Run()
	}
	for _, password := range []string{"first", "second"} {
		check(t, apply(password, "").Err())
		equal(t, "PASSWORD", p.env("web")["PASSWORD"], password)
	}
	again := apply("second", "")
	lacks(t, again.String(), "configured")
	failed(t, apply("third", ", comand: x"), `unknown field "spec.run.comand"`)
	equal(t, "PASSWORD after a refused manifest", p.env("web")["PASSWORD"], "second")
}

func TestDeleteRemovesEverything(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"), "-e", "TOKEN=1")
	pids := []int{p.pid("web", "/pid"), p.pid("web", "/daemon")}
	equal(t, "status without --yes", p.Davit("delete", "web").Status, 2)
	p.ok("delete", "web", "--yes")

	for _, pid := range pids {
		equal(t, "process", processState(pid), "")
	}
	equal(t, "objects", p.kubectlOK("", "get", "davit,secrets", "-o", "name"), "")
	equal(t, "page", p.fetch(p.URL("web")).Status, http.StatusNotFound)
	left, err := filepath.Glob(filepath.Join(p.Data(), "*", "default", "web"))
	check(t, err)
	equal(t, "files", strings.Join(left, " "), "")
	equal(t, "a new app of that name", p.deploy("web", nodeApp(t, "one")).Release, "web-v1")
}
