//go:build e2e

package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"davit.dev/davit/internal/testenv"
)

func TestBuildsQueueAndCanBeCancelled(t *testing.T) {
	p, g := up(t, "--build-concurrency", "1"), newGate(t)
	slow := nodeApp(t, "slow", g.files())
	first := p.background("deploy", slow, "--name", "first")
	pid := g.await()
	second := p.background("deploy", nodeApp(t, "quick"), "--name", "second")
	testenv.Eventually(t, "the second build is queued", func() bool {
		return p.kubectlOK("", "get", "builds", "-l", "davit.dev/app=second", "-o", "jsonpath={.items[*].status.conditions[0].reason}") == "Queued"
	})

	p.ok("cancel", "first")
	equal(t, "the build's process", processState(pid), "")
	failed(t, <-first, "at the gate", "cancelled")
	check(t, (<-second).Err())
	contains(t, p.ok("logs", "first", "--build").Stdout, "at the gate")

	g.open()
	contains(t, p.ok("deploy", slow, "--name", "first").Stderr, "through the gate")
}

func TestNewerBuildSupersedesOlder(t *testing.T) {
	p, g := up(t), newGate(t)
	older := p.background("deploy", nodeApp(t, "older", g.files()), "--name", "web")
	pid := g.await()
	p.deploy("web", nodeApp(t, "newer"))
	failed(t, <-older, "newer change")
	equal(t, "the older build's process", processState(pid), "")
	equal(t, "the older build", p.builds("web")[1].Reason, "Superseded")
	equal(t, "page", p.get("web", "/"), "newer")
}

func TestBuildDeadline(t *testing.T) {
	p := up(t, "--build-timeout", "2s")
	failed(t, p.Davit("deploy", nodeApp(t, "one", newGate(t).files()), "--name", "web"), "limit of 2s", "--build-timeout")
}

func TestDeleteEndsABuild(t *testing.T) {
	p, g := up(t), newGate(t)
	deploy := p.background("deploy", nodeApp(t, "one", g.files()), "--name", "web")
	pid := g.await()
	p.ok("delete", "web", "--yes")
	equal(t, "the build's process", processState(pid), "")
	failed(t, <-deploy, "deleted")
}

func TestOnlyChangedFilesAreUploadedAndNothingStaleIsShipped(t *testing.T) {
	p := up(t)
	dir := testenv.Tree(t, files{
		"a.txt": "a", "b.txt": "b", "index.html": "home",
		"davit.yaml": "framework: static\nbuild: {command: 'mkdir -p out && cp *.* out', output: out}",
	})
	p.deploy("site", dir)
	equal(t, "b.txt", p.get("site", "/b.txt"), "b")
	check(t, os.Remove(filepath.Join(dir, "b.txt")))
	testenv.Write(t, dir, files{"a.txt": "changed"})
	contains(t, p.ok("deploy", dir, "--name", "site").Stderr, "2 files")
	equal(t, "a.txt", p.get("site", "/a.txt"), "changed")
	equal(t, "b.txt", p.fetch(p.URL("site")+"/b.txt").Status, http.StatusNotFound)
}

func TestCachesLastUntilARebuildOrTheBudget(t *testing.T) {
	p := up(t, "--cache-budget", "1Mi")
	const count = "build:\n  command: echo >> $HOME/runs; echo run number $(wc -l < $HOME/runs); head -c 600000 /dev/zero > $HOME/big"
	deploy := func(app, version string) string {
		return p.ok("deploy", nodeApp(t, version, files{"davit.yaml": count}), "--name", app).Stderr
	}
	deploy("web", "one")
	contains(t, deploy("web", "two"), "run number 2")
	contains(t, p.ok("deploy", nodeApp(t, "two", files{"davit.yaml": count}), "--name", "web", "--rebuild").Stderr, "run number 1")

	contains(t, deploy("other", "one"), "run number 1")
	testenv.Eventually(t, "the older cache is deleted", func() bool {
		_, err := os.Stat(filepath.Join(p.Data(), "apps", "default", "web", "cache"))
		return err != nil
	})
	equal(t, "page", p.get("web", "/"), "two")
	contains(t, deploy("other", "two"), "run number 2")
}
