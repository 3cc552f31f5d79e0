package process_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/testenv"
)

// sprawl starts a process that only the marker finds, one that only the session finds, one that only
// its parent leads to, and one in the session of another. Each prints its ID once it is in place.
const sprawl = `
	member='echo pid=$$; exec sleep 600'
	(setsid sh -c "$member" &)
	(env -i PATH="$PATH" sh -c "$member" &)
	env -i PATH="$PATH" setsid sh -c "$member" &
	(setsid sh -c '(env -i PATH="$PATH" sh -c "$0" &); eval "$0"' "$member" &)
	echo pid=$$
	wait`

// sprawled waits for all of sprawl's processes, and returns their IDs.
func (o *transcript) sprawled(t *testing.T) []int {
	t.Helper()
	testenv.Tool(t, "setsid")
	return o.numbers(t, "pid", 6)
}

func (o *transcript) numbers(t *testing.T, name string, count int) []int {
	t.Helper()
	var found [][]string
	testenv.Eventually(t, "the output has each "+name, func() bool {
		found = regexp.MustCompile(name+`=(\d+)\n`).FindAllStringSubmatch(o.String(), -1)
		return len(found) == count
	})
	numbers := make([]int, count)
	for i, match := range found {
		numbers[i], _ = strconv.Atoi(match[1])
	}
	return numbers
}

func state(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	switch _, rest, _ := strings.Cut(string(status), "State:\t"); {
	case rest == "" || rest[0] == 'Z' || rest[0] == 'X':
		return "gone"
	case rest[0] == 'T':
		return "frozen"
	}
	return "running"
}

func expect(t *testing.T, want string, pids ...int) {
	t.Helper()
	for i, pid := range pids {
		if got := state(pid); got != want {
			t.Errorf("process %d of %d is %s, want %s", i+1, len(pids), got, want)
		}
	}
}

func await(t *testing.T, want string, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		testenv.Eventually(t, fmt.Sprintf("process %d is %s", pid, want), func() bool { return state(pid) == want })
	}
}

func TestFreezeThawAndStopReachOneWholeTree(t *testing.T) {
	g := guard(t, t.TempDir())
	tree, out := start(t, g, sprawl)
	_, other := start(t, g, sprawl)
	pids, neighbours := out.sprawled(t), other.sprawled(t)
	for range 2 {
		must(t, tree.Freeze())
		must(t, tree.Freeze())
		await(t, "frozen", pids...)
		expect(t, "running", neighbours...)
		must(t, tree.Thaw())
		expect(t, "running", pids...)
	}
	must(t, tree.Freeze())
	tree.Stop(forever)
	expect(t, "gone", pids...)
	expect(t, "running", neighbours...)
}

func TestStopKillsAllThatIgnoreIt(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `trap "" TERM`+sprawl)
	pids := out.sprawled(t)
	tree.Stop(0)
	expect(t, "gone", pids...)
}

func TestDaemonDoesNotOutliveAnExitThatRacesIt(t *testing.T) {
	testenv.Tool(t, "setsid")
	g := guard(t, t.TempDir())
	for range 100 {
		tree, out := start(t, g, `setsid sh -c 'sleep 600 & echo pid=$!' & setsid sleep 600 & echo pid=$!`)
		must(t, tree.Err())
		expect(t, "gone", out.numbers(t, "pid", strings.Count(out.String(), "\n"))...)
	}
}

func TestDoneDoesNotWaitForAStrangerThatHoldsTheOutput(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `echo pid=$$; exec sleep 600`)
	held, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", out.numbers(t, "pid", 1)[0]), os.O_WRONLY, 0)
	must(t, err)
	defer held.Close()
	tree.Stop(forever)
	if _, ok := errors.AsType[*process.ExitError](tree.Err()); !ok {
		t.Errorf("got %v", tree.Err())
	}
}

func TestPortsAreTheTreesOwn(t *testing.T) {
	g := guard(t, t.TempDir())
	tree, out := start(t, g, `"$SELF" play listener & "$SELF" play listener; true`)
	quiet, _ := start(t, g, "sleep 600")
	want := slices.Sorted(slices.Values(out.numbers(t, "port", 2)))
	if got := tree.Ports(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := quiet.Ports(); got != nil {
		t.Errorf("a tree that does not listen has %v", got)
	}
}
