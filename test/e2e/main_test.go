//go:build e2e

// Package e2e_test runs the real program as a user would, with real apps and real clients.
package e2e_test

import (
	_ "embed"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
	"davit.dev/davit/test/rig"
)

var binary string

//go:embed testdata/server.js
var serverJS string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "davit-e2e")
	if err == nil {
		err = os.Chmod(dir, 0o755) // One test runs the server as another user.
	}
	if err == nil {
		binary, err = rig.Build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// platform is a server of one test's own.
type platform struct {
	*rig.Server
	t *testing.T
}

func up(t *testing.T, args ...string) *platform {
	t.Helper()
	p := newPlatform(t, args...)
	p.start()
	return p
}

func newPlatform(t *testing.T, args ...string) *platform {
	t.Helper()
	t.Parallel()
	p := &platform{Server: &rig.Server{Binary: binary, Dir: t.TempDir(), Args: args}, t: t}
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Errorf("the server did not stop cleanly: %v", err)
		}
		if t.Failed() {
			t.Logf("the server's output:\n%s", p.Output())
		}
	})
	return p
}

func (p *platform) start() {
	p.t.Helper()
	check(p.t, p.Start())
}

func (p *platform) kill() {
	p.t.Helper()
	if p.Signal(syscall.SIGKILL) == nil {
		p.t.Fatal("the server had ended before it was killed")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Fatalf("%q is in:\n%s", s, text)
		}
	}
}

// failed checks that a command exited with status 1 and said all of wants.
func failed(t *testing.T, r rig.Result, wants ...string) {
	t.Helper()
	if r.Status != 1 {
		t.Fatalf("want status 1 from %s", r)
	}
	contains(t, r.Stderr, wants...)
}

func (p *platform) ok(args ...string) rig.Result {
	p.t.Helper()
	r := p.Davit(args...)
	check(p.t, r.Err())
	return r
}

func (p *platform) background(args ...string) <-chan rig.Result {
	done := make(chan rig.Result, 1)
	go func() { done <- p.Davit(args...) }()
	return done
}

func output[T any](p *platform, args ...string) T {
	p.t.Helper()
	value, err := rig.JSON[T](p.Davit(append(args, "-o", "json")...))
	check(p.t, err)
	return value
}

func (p *platform) deploy(name, dir string, args ...string) wire.App {
	p.t.Helper()
	return output[wire.App](p, append([]string{"deploy", dir, "--name", name}, args...)...)
}

func (p *platform) status(app string) wire.App {
	p.t.Helper()
	return output[wire.App](p, "status", app)
}

func (p *platform) builds(app string) []wire.Build {
	p.t.Helper()
	return output[[]wire.Build](p, "builds", app)
}

func (p *platform) awaitState(app, state string) {
	p.t.Helper()
	testenv.Eventually(p.t, app+" is "+state, func() bool { return p.status(app).State == state })
}

func (p *platform) fetch(url string) rig.Response {
	p.t.Helper()
	resp, err := p.Get(url)
	check(p.t, err)
	return resp
}

// get returns the body of an app's page, which must be OK.
func (p *platform) get(app, path string) string {
	p.t.Helper()
	resp := p.fetch(p.URL(app) + path)
	if resp.Status != http.StatusOK {
		p.t.Fatalf("GET %s%s: %d %s", app, path, resp.Status, resp.Body)
	}
	return resp.Body
}

func (p *platform) pid(app, path string) int {
	p.t.Helper()
	pid, err := strconv.Atoi(p.get(app, path))
	check(p.t, err)
	return pid
}

func (p *platform) kubectl(stdin string, args ...string) rig.Result {
	p.t.Helper()
	return rig.Command{Stdin: stdin, Args: append([]string{
		testenv.Tool(p.t, "kubectl"), "--kubeconfig", filepath.Join(p.Data(), "kubeconfig"), "--cache-dir", filepath.Join(p.Dir, "kubectl"),
	}, args...)}.Run()
}

func (p *platform) kubectlOK(stdin string, args ...string) string {
	p.t.Helper()
	r := p.kubectl(stdin, args...)
	check(p.t, r.Err())
	return r.Stdout
}

type files = map[string]string

// nodeApp writes testdata/server.js, which answers / with version, and any other files.
func nodeApp(t *testing.T, version string, more ...files) string {
	t.Helper()
	testenv.Tool(t, "node")
	all := files{"server.js": serverJS, "version.txt": version, "package.json": `{"scripts": {"start": "node server.js"}}`}
	for _, m := range more {
		maps.Copy(all, m)
	}
	return testenv.Tree(t, all)
}

// commit commits all of dir, which becomes a repository if it is not one, and returns the commit.
func commit(t *testing.T, dir string) string {
	t.Helper()
	var r rig.Result
	for _, args := range [][]string{{"init", "-qb", "main"}, {"add", "-A"}, {"commit", "-qm", "change"}, {"rev-parse", "HEAD"}} {
		r = rig.Command{Dir: dir, Args: append([]string{testenv.Tool(t, "git"), "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)}.Run()
		check(t, r.Err())
	}
	return strings.TrimSpace(r.Stdout)
}

// processState returns the first letter of what ps says of a process, or "" if it has ended.
func processState(pid int) string {
	state := strings.TrimSpace(rig.Command{Args: []string{"ps", "-o", "stat=", "-p", strconv.Itoa(pid)}}.Run().Stdout)
	return strings.TrimPrefix(state[:min(1, len(state))], "Z")
}

func awaitExit(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		testenv.Eventually(t, fmt.Sprintf("process %d has ended", pid), func() bool { return processState(pid) == "" })
	}
}
