//go:build e2e

package e2e_test

import (
	"archive/tar"
	"bytes"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/test/rig"
)

func TestFailedDeployLeavesTheOldRelease(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "good"))
	for _, c := range []struct {
		name, config string
		want         []string
	}{
		{"build fails", "build: {command: echo no such module; exit 4}", []string{"no such module", "status 4"}},
		{"crash", "run: {env: {CRASH: 1, DATABASE_URL: db}}", []string{"exited with status 3", "cannot reach the database at db"}},
		{"never listens", "run: {env: {DEAF: 1}, startTimeout: 3s}", []string{"did not listen on $PORT", "starting bad"}},
		{"wrong port", "run: {env: {WRONG_PORT: 1}, startTimeout: 3s}", []string{"listens on port", "instead"}},
		{"unhealthy", "run: {env: {SICK: 1}, healthPath: /healthz, startTimeout: 3s}", []string{"GET /healthz answered 500"}},
		{"no such program", "run: {command: gunicorn app}", []string{"gunicorn", "not found"}},
		{"unknown key", "serving:\n  dozeAfter: 1m\n  sleepAftr: 1h\n", []string{"davit.yaml:3", `"sleepAfter"`}},
		{"unknown pair", "framework: node\nserving: {type: lambda}", []string{"lambda", "node", "tanstack"}},
		{"missing secret", "run: {secrets: [db]}", []string{`no Secret "db"`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			failed(t, p.Davit("deploy", nodeApp(t, "bad", files{"davit.yaml": c.config}), "--name", "web"), c.want...)
			equal(t, "page", p.get("web", "/"), "good")
		})
	}
	equal(t, "release", p.status("web").Release, "web-v1")
}

func TestFirstDeployFails(t *testing.T) {
	p := up(t)
	failed(t, p.Davit("deploy", testenv.Tree(t, files{"notes.txt": "hello"}), "--name", "web"), "package.json")
	resp := p.fetch(p.URL("web"))
	equal(t, "status", resp.Status, http.StatusServiceUnavailable)
	contains(t, resp.Body, "not been deployed")
	failed(t, p.Davit("wake", "web"), "no Release")
	failed(t, p.Davit("status", "other"), "no app other")
}

func TestServerRefusesToStart(t *testing.T) {
	p := up(t)
	start := func(data, listen string) rig.Result {
		return p.Davit("up", "--data", data, "--listen", listen, "--admin", "127.0.0.1:0")
	}
	failed(t, start(p.Data(), "127.0.0.1:0"), "another Davit server", p.Data())
	p.ok("apps")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	failed(t, start(t.TempDir(), taken.Addr().String()), taken.Addr().String(), "in use", "--listen")

	newer := testenv.Tree(t, files{"format": "99\n"})
	failed(t, start(newer, "127.0.0.1:0"), "format 99", "upgrade")
	entries, err := os.ReadDir(newer)
	check(t, err)
	equal(t, "files in a newer directory", len(entries), 1)
}

func TestNoServer(t *testing.T) {
	p := newPlatform(t)
	failed(t, p.Davit("apps"), "no Davit server", "davit up")
	p.start()
	p.kill()
	failed(t, p.Davit("apps"), "no Davit server", "davit up")
}

func TestArchiveMayNotLeaveItsRoot(t *testing.T) {
	p := up(t)
	token, err := p.Token()
	check(t, err)
	outside := filepath.Join(p.Dir, "outside")
	for _, entry := range []tar.Header{
		{Name: "../../../../outside"},
		{Name: outside},
		{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "../../outside"},
		{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside},
	} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		check(t, w.WriteHeader(&entry))
		check(t, w.Close())
		resp, err := p.AdminRequest(http.MethodPost, "/v1/namespaces/default/apps/web/source", token, &archive)
		check(t, err)
		equal(t, "status for "+entry.Name, resp.Status, http.StatusBadRequest)
		contains(t, resp.Body, filepath.Base(entry.Name))
	}
	if _, err := os.Lstat(outside); err == nil {
		t.Error("a file was written outside the data directory")
	}

	dir := nodeApp(t, "one")
	check(t, os.Symlink(strings.Repeat("../", 3)+"elsewhere", filepath.Join(dir, "shortcut")))
	failed(t, p.Davit("deploy", dir, "--name", "web"), "shortcut", ".davitignore")
}
