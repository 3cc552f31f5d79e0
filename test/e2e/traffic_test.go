//go:build e2e

package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/internal/wire"
)

// releaseNamed returns one line of "davit releases".
func (p *platform) releaseNamed(app, name string) wire.Release {
	p.t.Helper()
	for _, r := range output[[]wire.Release](p, "releases", app) {
		if r.Release == name {
			return r
		}
	}
	p.t.Fatalf("%s has no Release %s", app, name)
	return wire.Release{}
}

// splits checks how requests to web fall to versions. Chance alone fails it less than once in a billion runs.
func (p *platform) splits(percents map[string]int) {
	p.t.Helper()
	const requests, margin = 500, 70
	got, sum := map[string]int{}, 0
	for range requests {
		got[p.get("web", "/")]++
	}
	for version, percent := range percents {
		if sum += got[version]; max(got[version]-requests*percent/100, requests*percent/100-got[version]) > margin {
			p.t.Fatalf("requests fell as %v, want the percentages %v", got, percents)
		}
	}
	equal(p.t, fmt.Sprint("requests that fell to ", percents), sum, requests)
}

func TestTrafficIsDividedAmongReleases(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"))
	p.deploy("web", nodeApp(t, "two"), "--percent", "20")
	p.splits(map[string]int{"one": 80, "two": 20})
	equal(t, "the main Release", p.status("web").Release, "web-v1")
	equal(t, "the new Release's share", p.releaseNamed("web", "web-v2").Percent, 20)

	contains(t, p.ok("traffic", "web", "v1=25", "web-v2=75%").Stdout, "web-v1", "25%", "web-v2", "75%")
	for shares, says := range map[string]string{"v1=50 v2=40": "add up to 90", "v1": "RELEASE=PERCENT", "v1=110 v2=-10": "is not a share"} {
		r := p.Davit(append([]string{"traffic", "web"}, strings.Fields(shares)...)...)
		equal(t, "the status for "+shares, r.Status, 2)
		contains(t, r.Stderr, says)
	}
	failed(t, p.Davit("traffic", "web", "v1=50", "v9=50"), `no Release "v9"`, "davit releases web")
	failed(t, p.Davit("traffic", "web", "v1=50", "1=50"), "given twice")
	failed(t, p.Davit("traffic", "nothing", "v1=100"), "nothing")
	check(t, p.Stop())
	p.start()
	p.splits(map[string]int{"one": 25, "two": 75})

	// "latest" may be a Release that is named too.
	p.ok("traffic", "web", "v1=40", "v2=30", "latest=30")
	p.splits(map[string]int{"one": 40, "two": 60})
	p.ok("traffic", "web", "latest=100")
	p.splits(map[string]int{"two": 100})

	p.ok("traffic", "web", "v1=50", "v2=50")
	failed(t, p.Davit("deploy", nodeApp(t, "broken", files{"davit.yaml": "run: {env: {CRASH: '1'}}"}), "--name", "web", "--percent", "50"), "status 3")
	failed(t, p.Davit("traffic", "web", "v3=100"), "never been healthy")
	p.splits(map[string]int{"one": 50, "two": 50})
	p.deploy("web", nodeApp(t, "four"))
	p.splits(map[string]int{"four": 100})
}

func TestEachReleaseHasItsOwnURL(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"))
	first := p.releaseNamed("web", "web-v1").URL
	p.deploy("web", nodeApp(t, "two"))
	p.deploy("web", nodeApp(t, "three"), "--percent", "0")
	equal(t, "the first Release's URL", p.releaseNamed("web", "web-v1").URL, first)
	for range 2 {
		for release, version := range map[string]string{"web-v1": "one", "web-v2": "two", "web-v3": "three"} {
			resp := p.fetch(p.releaseNamed("web", release).URL)
			equal(t, "the page of "+release, resp.Body, version)
			equal(t, "X-Robots-Tag", resp.Header.Get("X-Robots-Tag"), "noindex")
		}
		resp := p.fetch(p.URL("web"))
		equal(t, "the app's page", resp.Body, "two")
		equal(t, "its X-Robots-Tag", resp.Header.Get("X-Robots-Tag"), "")
		p.kill()
		p.start()
	}
	p.ok("delete", "web", "--yes")
	equal(t, "a deleted Release", p.fetch(first).Status, http.StatusNotFound)
}

func TestPrivateAppIsReachedOnlyByOtherApps(t *testing.T) {
	p := up(t)
	p.deploy("front", scriptedApp(t, "front", `routes["/call"] = (_, res, query) =>
  http.get(env.DAVIT_INTERNAL_URL + query.get("path"), (reply) => reply.pipe(res.writeHead(reply.statusCode)));`))
	dir := nodeApp(t, "secret")
	p.deploy("api", dir)
	public := []string{p.URL("api"), p.releaseNamed("api", "api-v1").URL}
	p.deploy("api", dir, "--private")
	p.deploy("api", nodeApp(t, "newer")) // It stays private.
	p.deploy("filed", nodeApp(t, "filed", files{"davit.yaml": "serving: {private: true}"}))
	hidden := append([]string{p.URL("filed"), p.URL("filed--default--v1"), p.URL("api--default--v2"), "http://api.default.internal", "http://localhost/default/api/"}, public...)
	for range 2 {
		for _, url := range hidden {
			equal(t, url, p.fetch(url).Status, http.StatusNotFound)
		}
		equal(t, "api, from another app", p.get("front", "/call?path=/api"), "newer")
		equal(t, "filed, from another app", p.get("front", "/call?path=/filed/"), "filed")
		equal(t, "a path below it", p.get("front", "/call?path=/api/healthz"), "")
		equal(t, "no app, from another app", p.fetch(p.URL("front")+"/call?path=/nothing").Status, http.StatusNotFound)
		p.kill()
		p.start()
	}
	failed(t, p.Davit("domain", "add", "api", "api.example.com"), "private")

	p.deploy("api", dir, "--private=false")
	for _, url := range public {
		equal(t, url, p.fetch(url).Body, "secret")
	}
}

func TestReleaseCommandRunsOnceBeforeTheSwitch(t *testing.T) {
	p := up(t)
	var mu sync.Mutex
	var runs []string
	database := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		serving, err := p.Get(p.URL("web"))
		if err != nil || serving.Status != http.StatusOK {
			serving.Body = "nothing"
		}
		mu.Lock()
		defer mu.Unlock()
		runs = append(runs, r.URL.Path[1:]+" while "+serving.Body+" served")
	}))
	defer database.Close()
	ran := func(want ...string) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		equal(t, "runs", strings.Join(runs, "; "), strings.Join(want, "; "))
	}
	deploy := func(version string, status int) []string {
		return []string{"deploy", "--name", "web", "-e", "DATABASE=" + database.URL, nodeApp(t, version, files{
			"Procfile": "web: node server.js\nrelease: node migrate.js\n",
			"migrate.js": fmt.Sprintf(`require("http").get(process.env.DATABASE + "/%s", () => {
  console.log("migrated to %[1]s");
  process.exit(%d);
});`, version, status),
		})}
	}
	contains(t, p.ok(deploy("one", 0)...).Stderr, "release command", "migrated to one")
	r := p.ok(deploy("two", 0)...)
	contains(t, r.Stderr, "migrated to two")
	lacks(t, r.Stderr, "migrated to one")

	p.ok("sleep", "web")
	equal(t, "after a wake", p.get("web", "/"), "two")
	p.ok("rollback", "web")
	equal(t, "after a rollback", p.get("web", "/"), "one")
	p.ok("traffic", "web", "latest=100")
	p.kill()
	p.start()
	equal(t, "after a restart", p.get("web", "/"), "two")
	ran("one while nothing served", "two while one served")

	failed(t, p.Davit(deploy("three", 4)...), "migrated to three", "release command", "status 4", "web-v2 is still serving")
	equal(t, "after a failure", p.get("web", "/"), "two")
	lacks(t, p.ok("logs", "web").Stdout, "starting three")
	p.kill()
	p.start()
	p.ok(deploy("four", 0)...)
	ran("one while nothing served", "two while one served", "three while two served", "four while two served")
}

func TestACanaryCanBeDroppedAndTakesNoVariableAlone(t *testing.T) {
	p := up(t)
	contains(t, p.ok("deploy", nodeApp(t, "one"), "--name", "web", "--percent", "10").Stderr, "gets all the traffic")
	p.deploy("web", nodeApp(t, "stable"))
	contains(t, p.ok("deploy", nodeApp(t, "canary"), "--name", "web", "--percent", "10").Stderr, "web-v2 (90%), web-v3 (10%)")
	failed(t, p.Davit("env", "set", "web", "TOKEN=rotated"), "divided", "latest=100")
	p.ok("rollback", "web")
	p.splits(map[string]int{"stable": 100})

	p.deploy("web", nodeApp(t, "canary"), "--percent", "10")
	contains(t, p.ok("deploy", nodeApp(t, "canary"), "--name", "web").Stderr, "ends the division")
}
