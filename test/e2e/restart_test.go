//go:build e2e

package e2e_test

import (
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
)

func TestKillDuringABuild(t *testing.T) {
	p, g := up(t), newGate(t)
	deploy := p.background("deploy", nodeApp(t, "one", g.files()), "--name", "web")
	pid := g.await()
	p.kill()
	failed(t, <-deploy, "lost the connection")
	awaitExit(t, pid)

	g.open()
	p.start()
	testenv.Eventually(t, "the deploy has finished", func() bool { return p.status("web").Deploy.Status == wire.Ready })
	equal(t, "page", p.get("web", "/"), "one")
}

func TestKillWhileServing(t *testing.T) {
	p := up(t)
	p.deploy("awake", nodeApp(t, "one"), "-e", "TOKEN=kept")
	p.deploy("dozing", nodeApp(t, "two"), "--doze-after", "100ms")
	p.deploy("site", testenv.Tree(t, files{"index.html": "three"}))
	pids := []int{p.pid("awake", "/pid"), p.pid("awake", "/daemon"), p.pid("dozing", "/pid"), p.pid("dozing", "/daemon")}
	p.awaitState("dozing", "dozing")
	objects := func() string {
		return p.kubectlOK("", "get", "builds,releases", "-o", "custom-columns=UID:.metadata.uid,VERSION:.metadata.resourceVersion")
	}
	before := objects()

	p.kill()
	awaitExit(t, pids...)
	p.start()
	for app, want := range map[string]string{"awake": "one", "dozing": "two", "site": "three"} {
		equal(t, app, p.get(app, "/"), want)
	}
	equal(t, "TOKEN", p.env("awake")["TOKEN"], "kept")
	equal(t, "Builds and Releases", objects(), before)
}

func TestStopIsGraceful(t *testing.T) {
	p, g := up(t), newGate(t)
	p.deploy("web", nodeApp(t, "one"))
	pid := p.pid("web", "/pid")
	deploy := p.background("deploy", nodeApp(t, "two", g.files()), "--name", "web")
	build := g.await()
	check(t, p.Stop())
	failed(t, <-deploy)
	equal(t, "processes", processState(pid)+processState(build), "")

	p.start()
	contains(t, p.ok("logs", "web").Stdout, "stopping one")
	equal(t, "page during the build", p.get("web", "/"), "one")
	g.open()
	testenv.Eventually(t, "the deploy has finished", func() bool { return p.status("web").Release == "web-v2" })
	lacks(t, p.Output(), "level=")
}
