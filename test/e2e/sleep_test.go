//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/test/rig"
)

func TestDozingFreezesTheWholeTreeAndARequestThawsIt(t *testing.T) {
	p := up(t)
	p.deploy("web", scriptedApp(t, "one", `routes["/child"] = (_, res) => res.end(String(spawn("sleep", ["600"]).pid));`), "--doze-after", "50ms")
	tree := []int{p.pid("web", "/pid"), p.pid("web", "/child"), p.pid("web", "/daemon")}
	for range 2 {
		p.awaitState("web", "dozing")
		for _, pid := range tree {
			testenv.Eventually(t, fmt.Sprintf("process %d is frozen", pid), func() bool { return processState(pid) == "T" })
		}
		pid, finish := p.hold("web")
		equal(t, "the process that answers", pid, tree[0])
		equal(t, "state", p.status("web").State, "awake")
		for _, pid := range tree {
			testenv.Eventually(t, fmt.Sprintf("process %d is thawed", pid), func() bool { return processState(pid) == "S" })
		}
		finish()
	}
	p.awaitState("web", "dozing")
	p.ok("sleep", "web")
	awaitExit(t, tree...)
	contains(t, p.ok("logs", "web").Stdout, "stopping one") // It was thawed to be told.
}

func TestMemoryBudgetPutsTheLeastRecentlyUsedToSleep(t *testing.T) {
	p := up(t, "--memory-budget", "580MiB") // Two of these apps fit, and three do not.
	dir := scriptedApp(t, "one", `globalThis.ballast = Buffer.alloc(200 << 20, 1);`)
	pids := map[string]int{}
	use := func(app string) {
		pids[app] = p.pid(app, "/pid")
		p.awaitState(app, "dozing")
	}
	onlyAsleep := func(evicted string) {
		t.Helper()
		p.awaitState(evicted, "asleep")
		for app, pid := range pids {
			if app != evicted {
				equal(t, app+" is", p.status(app).State, "dozing")
				equal(t, "the process of "+app, processState(pid), "T")
			}
		}
	}
	for _, app := range []string{"first", "second"} {
		p.deploy(app, dir, "--doze-after", "50ms")
		use(app)
	}
	use("first")
	p.deploy("third", dir, "--doze-after", "50ms")
	use("third")
	onlyAsleep("second")
	use("second")
	onlyAsleep("first")
}

// deployAsleep deploys an app whose later starts fail unless answer returns OK, and lists their times.
func (p *platform) deployAsleep(app string, answer func() int) (starts func() []time.Time) {
	var mu sync.Mutex
	var times []time.Time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		times = append(times, time.Now())
		deploying := len(times) == 1
		mu.Unlock()
		if !deploying {
			w.WriteHeader(answer())
		}
	}))
	p.t.Cleanup(server.Close)
	p.deploy(app, scriptedApp(p.t, "one",
		`http.get(env.MAY_START, (reply) => reply.statusCode === 200 ? server.listen(env.PORT, env.HOST) : process.exit(3));`,
		files{"davit.yaml": "run: {startTimeout: 2m}"}), "-e", "DEAF=1", "-e", "MAY_START="+server.URL)
	p.ok("sleep", app)
	return func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(times[1:])
	}
}

// retryAfter checks that a response is 503, and returns how long it asks the visitor to wait.
func retryAfter(t *testing.T, resp rig.Response) int {
	t.Helper()
	equal(t, "status", resp.Status, http.StatusServiceUnavailable)
	seconds, err := strconv.Atoi(resp.Header.Get("Retry-After"))
	if err != nil || seconds < 1 {
		t.Fatalf("Retry-After is %q", resp.Header.Get("Retry-After"))
	}
	return seconds
}

func TestHeldRequestsAreBounded(t *testing.T) {
	const held, surplus = 1024, 20
	p := up(t)
	waiting, start := context.WithCancel(t.Context())
	starts := p.deployAsleep("web", func() int { <-waiting.Done(); return http.StatusOK })
	answers := make(chan rig.Response, held+surplus)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer start()
	for range held + surplus {
		wg.Go(func() {
			resp, err := p.Get(p.URL("web"))
			if err != nil {
				t.Error(err)
			}
			answers <- resp
		})
	}
	for range surplus {
		retryAfter(t, <-answers)
	}
	start()
	for range held {
		equal(t, "a held request", (<-answers).Body, "one")
	}
	equal(t, "starts", len(starts()), 1)
}

func TestAppThatCannotStartIsTriedLessAndLessOften(t *testing.T) {
	p := up(t)
	var mended atomic.Bool
	starts := p.deployAsleep("web", func() int {
		if mended.Load() {
			return http.StatusOK
		}
		return http.StatusInternalServerError
	})
	resp := p.fetch(p.URL("web"))
	retryAfter(t, resp)
	contains(t, resp.Body, "failed to start", "davit status")
	lacks(t, resp.Body, "starting one", p.Dir)

	testenv.Eventually(t, "requests are refused without a start", func() bool {
		resp := p.fetch(p.URL("web"))
		return retryAfter(t, resp) > 1 && strings.Contains(resp.Body, "not ready")
	})
	times := starts()
	if len(times) < 3 {
		t.Fatalf("it was given up after %d starts", len(times))
	}
	for i := range len(times) - 1 {
		if pause, least := times[i+1].Sub(times[i]), 125*time.Millisecond<<i; pause < least {
			t.Errorf("pause %d was %s, want at least %s", i+1, pause, least)
		}
	}
	contains(t, p.status("web").Problem, "status 3")

	mended.Store(true)
	p.ok("wake", "web")
	equal(t, "the page", p.get("web", "/"), "one")
}

func TestLoadScalesFromMinToMaxAndIsBalanced(t *testing.T) {
	p := up(t)
	idle := []string{"--doze-after", "50ms", "--sleep-after", "200ms"}
	p.deploy("busy", nodeApp(t, "one", files{"davit.yaml": "serving: {scale: {min: 2, max: 3, concurrency: 2}}"}), idle...)
	p.deploy("clock", nodeApp(t, "one"), idle...) // It has the same idle times, and begins them later.
	p.awaitState("clock", "asleep")
	equal(t, "state", p.status("busy").State, "awake")
	equal(t, "instances when idle", p.status("busy").Instances, 2)
	failed(t, p.Davit("sleep", "busy"), "scale.min is 2")

	open := map[int]int{}
	hold := func(requests int) {
		for range requests {
			pid, _ := p.hold("busy")
			open[pid]++
		}
	}
	awaitAnother := func() {
		testenv.Eventually(t, "an idle instance answers", func() bool { return open[p.pid("busy", "/pid")] == 0 })
	}
	hold(1)
	awaitAnother()
	hold(4)
	awaitAnother()
	hold(10)
	equal(t, "open requests of each instance", fmt.Sprint(slices.Collect(maps.Values(open))), "[5 5 5]")
	equal(t, "instances under load", p.status("busy").Instances, 3)
	equal(t, "starts", strings.Count(p.ok("logs", "busy").Stdout, "starting one"), 3)
}
