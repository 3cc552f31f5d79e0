//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/test/rig"
)

// scriptedApp is [nodeApp] with a script added to the end of its server.
func scriptedApp(t *testing.T, version, script string, more ...files) string {
	t.Helper()
	return nodeApp(t, version, append(more, files{"server.js": serverJS + script})...)
}

// ledger compares the POSTs that visitors sent with those that an app says it was given.
type ledger struct {
	*platform
	url string

	mu        sync.Mutex
	sent      int
	delivered map[string]int
}

// reportPosts tells the ledger of a request as soon as its headers arrive, and then echoes its body.
const reportPosts = `routes["/order"] = (req, res, query) =>
  http.get(env.LEDGER + "/" + query.get("id"), (reply) => reply.resume().on("end", () => req.pipe(res)));`

func newLedger(p *platform) *ledger {
	l := &ledger{platform: p, delivered: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.delivered[r.URL.Path[1:]]++
	}))
	p.t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent
}

func (l *ledger) post(app string) {
	l.mu.Lock()
	l.sent++
	id := strconv.Itoa(l.sent)
	l.mu.Unlock()
	// No client repeats a POST whose body it cannot read again, so none can hide a failure.
	req, err := http.NewRequest(http.MethodPost, l.URL(app)+"/order?id="+id, strings.NewReader(id))
	var resp rig.Response
	if err == nil {
		req.GetBody = nil
		resp, err = rig.Do(l.Client, req)
	}
	if err != nil || resp.Status != http.StatusOK || resp.Body != id {
		l.t.Errorf("POST %s to %s: %d %q, %v", id, app, resp.Status, resp.Body, err)
	}
}

func (l *ledger) balance() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.t.Logf("%d requests", l.sent)
	equal(l.t, "requests delivered", len(l.delivered), l.sent)
	maps.DeleteFunc(l.delivered, func(_ string, times int) bool { return times == 1 })
	equal(l.t, "requests delivered more than once", fmt.Sprint(l.delivered), "map[]")
}

func TestNoRequestIsLostOrRepeatedUnderLoad(t *testing.T) {
	const rounds, visitors = 20, 4
	p := up(t)
	l := newLedger(p)
	p.deploy("web", scriptedApp(t, "0", reportPosts), "-e", "LEDGER="+l.url)

	var wg sync.WaitGroup
	ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute)
	defer wg.Wait()
	defer stop()
	for range visitors {
		wg.Go(func() {
			for pace := time.Tick(30 * time.Millisecond); ctx.Err() == nil && !t.Failed(); <-pace {
				l.post("web")
			}
		})
	}
	serves := func(version string) {
		t.Helper()
		equal(t, "version", p.get("web", "/"), version)
		before := l.count()
		testenv.Eventually(t, "the load has gone on", func() bool { return t.Failed() || l.count() > before+visitors })
	}
	for round := 1; round <= rounds && !t.Failed(); round++ {
		version := strconv.Itoa(round)
		p.deploy("web", scriptedApp(t, version, reportPosts))
		serves(version)
		p.ok("rollback", "web")
		serves(strconv.Itoa(round - 1))
		pid := p.pid("web", "/pid")
		p.ok("sleep", "web")
		equal(t, "the process after sleep", processState(pid), "")
		serves(strconv.Itoa(round - 1))
	}
	stop()
	wg.Wait()
	l.balance()
}

func TestNoRequestIsLostAtTheEdgesOfDozeAndSleep(t *testing.T) {
	const dozeAfter, sleepAfter, requests = 40 * time.Millisecond, 120 * time.Millisecond, 40
	p := up(t)
	l := newLedger(p)
	dir := scriptedApp(t, "one", reportPosts)
	var wg sync.WaitGroup
	defer wg.Wait()
	for app, edge := range map[string]time.Duration{"dozer": dozeAfter, "sleeper": sleepAfter} {
		p.deploy(app, dir, "-e", "LEDGER="+l.url, "--doze-after", dozeAfter.String(), "--sleep-after", sleepAfter.String())
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(edge)))
			for range requests {
				l.post(app)
				// The pause is the input: from just before the edge until the change is under way.
				time.Sleep(edge + time.Duration(random.IntN(6000)-3000)*time.Microsecond)
			}
		})
	}
	wg.Wait()
	l.balance()

	contains(t, p.scrape(), `davit_wakes_total{app="dozer",from="dozing"`)
	if starts := strings.Count(p.ok("logs", "sleeper").Stdout, "starting one"); starts < 3 {
		t.Errorf("with %d starts, too few requests came after the edge of sleep", starts)
	}
}

func TestBurstReachesNoStoppingInstance(t *testing.T) {
	p := up(t)
	// After /linger it goes on listening past SIGTERM, so it would answer whatever it was sent.
	p.deploy("web", scriptedApp(t, "one", `routes["/linger"] = (_, res) => {
  process.removeAllListeners("SIGTERM").on("SIGTERM", () => {
    process.on("SIGUSR2", () => process.exit(0));
    console.log("lingering");
  });
  res.end();
};`, files{"davit.yaml": "run: {stopTimeout: 5m}"}))
	p.get("web", "/linger")
	old, finish := p.hold("web")
	slept := p.background("sleep", "web")
	testenv.Eventually(t, "the instance is draining", func() bool { return p.pid("web", "/pid") != old })

	fresh, _ := p.hold("web")
	p.hold("web") // The old instance is now the less busy.
	burst := func() {
		var wg sync.WaitGroup
		defer wg.Wait()
		for range 50 {
			wg.Go(func() {
				if resp, err := p.Get(p.URL("web") + "/pid"); err != nil || resp.Body != strconv.Itoa(fresh) {
					t.Errorf("got %+v, %v; want process %d, and %d is stopping", resp, err, fresh, old)
				}
			})
		}
	}
	burst()
	lacks(t, p.ok("logs", "web").Stdout, "lingering")
	equal(t, "the open request", finish(), "finished by one")
	testenv.Eventually(t, "it has had SIGTERM", func() bool { return strings.Contains(p.ok("logs", "web").Stdout, "lingering") })
	burst()
	check(t, syscall.Kill(old, syscall.SIGUSR2))
	burst()
	check(t, (<-slept).Err())
}
