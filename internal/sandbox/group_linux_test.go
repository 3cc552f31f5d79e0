package sandbox_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/sandbox"
	"davit.dev/davit/internal/testenv"
)

func state(pid string) string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	if _, rest, ok := strings.Cut(string(stat), ") "); ok && rest[0] != 'Z' {
		return rest[:1]
	}
	return "gone"
}

func TestTheMemoryLimitBites(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Memory)
	app := s.app("shop")
	app.Limits.Memory = 32 << 20
	box := s.box(app)
	if tree, out := s.start(app, box, `true`); tree.Err() != nil || box.OutOfMemory() {
		t.Fatalf("a small program: %v: %s", tree.Err(), out)
	}
	if tree, out := s.start(app, box, `$SELF play glutton`); tree.Err() == nil {
		t.Fatalf("a large program ran: %s", out)
	}
	must(t, box.Close())
	if !box.OutOfMemory() {
		t.Error("the box does not know why")
	}
}

func TestTheProcessLimitIsExact(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Processes)
	app := s.app("shop")
	app.Limits.Processes = 1
	s.allows(app, `true`)
	app.Limits.Processes = 3
	s.allows(app, `sleep 600 & sleep 600 &`)
	s.refuses(app, `sleep 600 & sleep 600 & sleep 600 & sleep 600 &`)
}

func TestTheCPULimitThrottlesTheAppAndNeverTheServer(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.CPU)
	app := s.app("shop")
	app.Limits.CPU = 0.02
	box := s.box(app)
	_, out := s.start(app, box, `echo ready; while :; do :; done`)
	out.await(t, "ready")
	testenv.Eventually(t, "the app is throttled", func() bool { return sandbox.Throttled(box) })
	threads, err := os.ReadDir("/proc/self/task")
	must(t, err)
	for _, thread := range threads {
		if in, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/cgroup"); strings.Contains(string(in), "/box-") {
			t.Errorf("a thread of the server is in\n%s", in)
		}
	}
}

func TestAConfinedTreeFreezesThawsAndStops(t *testing.T) {
	s := newServer(t, t.TempDir())
	app := s.app("shop")
	box := s.box(app)
	tree, out := s.start(app, box, `trap 'echo asked; exit' TERM; sleep 600 & echo $$ ready; wait`)
	out.await(t, "ready")
	pid := strings.Fields(out.String())[0]
	must(t, tree.Freeze())
	testenv.Eventually(t, "it is frozen", func() bool { return state(pid) == "T" })
	must(t, box.Reclaim())
	must(t, sandbox.ReclaimRegardless(box))
	must(t, tree.Thaw())
	testenv.Eventually(t, "it runs", func() bool { return state(pid) == "S" })
	tree.Stop(time.Hour)
	out.await(t, "asked")
}

func TestADaemonThatHidesItsDescentIsFrozenAndEnded(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Processes)
	testenv.Tool(t, "setsid")
	app := s.app("shop")
	tree, out := s.start(app, s.box(app), `(env -i setsid sh -c 'echo $$ ready; exec sleep 600' &); echo orphaned; sleep 600`)
	out.await(t, "ready")
	out.await(t, "orphaned")
	pid := strings.Fields(strings.Replace(out.String(), "orphaned", "", 1))[0]
	must(t, tree.Freeze())
	testenv.Eventually(t, "it is frozen", func() bool { return state(pid) == "T" })
	tree.Stop(0)
	if got := state(pid); got != "gone" {
		t.Errorf("the daemon is in state %s", got)
	}
}

func TestOpenClearsWhatAnEarlierServerLeft(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Processes)
	app := s.app("shop")
	box := s.box(app)
	tree, _ := s.start(app, box, `exec sleep 600`)
	pid := fmt.Sprint(box.Members()[0])
	next, err := sandbox.Open(sandbox.Config{State: s.data, Owner: s.data})
	must(t, err)
	defer func() { must(t, next.Close()) }()
	if tree.Err() == nil || state(pid) != "gone" {
		t.Errorf("the process is in state %s", state(pid))
	}
}

func TestProbeAgreesWithAServer(t *testing.T) {
	probed := sandbox.Probe()
	if got := newServer(t, t.TempDir()).Protections(); !slices.Equal(got, probed) {
		t.Errorf("a server has %v, the probe %v", got, probed)
	}
	if sandbox.MachineMemory() < sandbox.MinMemory {
		t.Errorf("the machine has %d bytes", sandbox.MachineMemory())
	}
}
