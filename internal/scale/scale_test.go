package scale_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"davit.dev/davit/internal/scale"
)

// TestMain seeds the property test. A flag on the command line still chooses another seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// pool carries out a scaler's decisions as an engine does, on a clock of its own.
type pool struct {
	scale.Scaler
	scale.Load
	now, next time.Time
}

func newPool(policy scale.Policy) *pool {
	p := &pool{Scaler: scale.Scaler{Policy: policy}, now: time.Unix(1e9, 0)}
	p.decide()
	return p
}

func (p *pool) decide() {
	d := p.Decide(p.now, p.Load)
	p.Instances, p.next = p.Instances+d.Start-d.Stop, d.Next
}

func (p *pool) arrive(n int) {
	if p.Open += n; p.Instances == 0 || p.Demand(p.now, p.Open) {
		p.decide()
	}
}

func (p *pool) finish(n int) { p.Open, p.LastActive = p.Open-n, p.now }

// wait decides only when the scaler asked to, and stops early if it asks for a time that has come.
func (p *pool) wait(d time.Duration) {
	end := p.now.Add(d)
	for p.next.After(p.now) && !p.next.After(end) {
		p.now = p.next
		p.decide()
	}
	p.now = end
}

func TestInstancesAfterABurst(t *testing.T) {
	const sleepAfter = 10 * time.Minute
	usual := scale.Policy{Max: 3, Concurrency: 10, SleepAfter: sleepAfter}
	for name, c := range map[string]struct {
		policy scale.Policy
		burst  int
		idle   time.Duration
		want   int
	}{
		"the zero policy has none":       {scale.Policy{}, 1, 0, 0},
		"no request starts none":         {usual, 0, 0, 0},
		"a full instance is enough":      {usual, 10, 0, 1},
		"one more request adds another":  {usual, 11, 0, 2},
		"max caps a flood":               {usual, 1000, 0, 3},
		"surplus stays within a window":  {usual, 30, scale.Window - 1, 3},
		"surplus goes after the window":  {usual, 30, scale.Window, 2},
		"one goes in each window":        {usual, 30, 2 * scale.Window, 1},
		"awake until SleepAfter":         {usual, 30, sleepAfter - 1, 1},
		"asleep at SleepAfter":           {usual, 30, sleepAfter, 0},
		"sleep does not wait for window": {scale.Policy{Max: 3, Concurrency: 1, SleepAfter: time.Second}, 3, time.Second, 0},
		"no SleepAfter keeps one":        {scale.Policy{Max: 3, Concurrency: 1}, 3, time.Hour, 1},
		"min never sleeps":               {scale.Policy{Min: 2, Max: 3, Concurrency: 1, SleepAfter: time.Second}, 3, time.Hour, 2},
	} {
		p := newPool(c.policy)
		p.arrive(c.burst)
		p.finish(c.burst)
		if p.wait(c.idle); p.Instances != c.want {
			t.Errorf("%s: %d instances, want %d", name, p.Instances, c.want)
		}
	}
}

func TestLoweringMaxForgetsTheDemandAboveIt(t *testing.T) {
	p := newPool(scale.Policy{Max: 5, Concurrency: 1})
	p.arrive(5)
	p.finish(5)
	for _, p.Policy.Max = range []int{1, 5} {
		if p.decide(); p.Instances != 1 {
			t.Errorf("%d instances with max %d, want 1", p.Instances, p.Policy.Max)
		}
	}
}

func TestBackoffDoublesToABoundAndIsForgiven(t *testing.T) {
	var s scale.Scaler
	now := time.Unix(1e9, 0)
	for i, want := range []time.Duration{0, 250 * time.Millisecond, 500 * time.Millisecond, time.Second} {
		if s.Failed(now, time.Second); s.Backoff(now) != want {
			t.Errorf("crash %d waits %s, want %s", i+1, s.Backoff(now), want)
		}
	}
	for range 100 {
		s.Failed(now, 0)
	}
	if got := s.Backoff(now); got != 30*time.Second {
		t.Errorf("many failures wait %s, want 30s", got)
	}
	if s.Failed(now, scale.Stable); s.Backoff(now) != 0 {
		t.Errorf("a crash after a stable run waits %s", s.Backoff(now))
	}
}

func TestOnlyAnAppWithNoMinimumDozes(t *testing.T) {
	for least, want := range []time.Duration{time.Second, 0} {
		if got := (scale.Policy{Min: least, DozeAfter: time.Second}).Doze(); got != want {
			t.Errorf("with min %d it dozes after %s, want %s", least, got, want)
		}
	}
}

func TestTheLivelierStateWins(t *testing.T) {
	states := []scale.State{scale.Asleep, scale.Dozing, scale.Awake}
	for i, a := range states {
		for j, b := range states {
			if got := a.Or(b); got != states[max(i, j)] {
				t.Errorf("%s or %s is %s", a, b, got)
			}
		}
	}
}

func TestAnyHistoryKeepsThePolicy(t *testing.T) {
	durations := rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, scale.Stable, scale.Window, 5 * time.Minute})
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.IntRange(0, 2).Draw(t, "min")
		p := newPool(scale.Policy{
			Min: least, Max: rapid.IntRange(max(least, 1), 5).Draw(t, "max"),
			Concurrency: rapid.IntRange(1, 3).Draw(t, "concurrency"), SleepAfter: durations.Draw(t, "sleepAfter"),
		})
		t.Repeat(map[string]func(*rapid.T){
			"arrive": func(t *rapid.T) { p.arrive(rapid.IntRange(1, 6).Draw(t, "requests")) },
			"finish": func(*rapid.T) {
				if p.Open > 0 {
					p.finish(p.Open)
				}
			},
			"wait": func(t *rapid.T) { p.wait(durations.Draw(t, "pause")) },
			"crash": func(t *rapid.T) {
				if p.Instances == 0 {
					t.Skip("nothing runs")
				}
				p.Instances--
				p.Failed(p.now, durations.Draw(t, "uptime"))
				p.decide()
			},
			"": p.check,
		})
	})
}

func (p *pool) check(t *rapid.T) {
	policy, backoff, idle := p.Policy, p.Backoff(p.now), p.now.Sub(p.LastActive)
	asleep := p.Open == 0 && (p.LastActive.IsZero() || policy.SleepAfter > 0 && idle >= policy.SleepAfter)
	least := max(policy.Min, min((p.Open+policy.Concurrency-1)/policy.Concurrency, policy.Max))
	if !asleep {
		least = max(least, 1)
	}
	switch {
	case p.Instances > policy.Max:
		t.Fatalf("over max: %+v", p)
	case p.Instances < least && (backoff == 0 || p.next.IsZero()):
		t.Fatalf("fewer than %d instances and no retry to come: %+v", least, p)
	case asleep && p.Instances > policy.Min:
		t.Fatalf("awake past SleepAfter: %+v", p)
	case p.Open == 0 && idle >= time.Duration(policy.Max)*scale.Window && p.Instances > least:
		t.Fatalf("a surplus outlived its windows: %+v", p)
	case backoff > 30*time.Second:
		t.Fatalf("back-off of %s", backoff)
	case !p.next.IsZero() && !p.next.After(p.now):
		t.Fatalf("Next is not in the future: %+v", p)
	}
}
