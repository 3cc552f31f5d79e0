package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testenv"
)

// standIn returns a v2 hierarchy made of plain files, with those that the kernel would add.
func standIn(t *testing.T, procs string) *hierarchy {
	mount := testenv.Tree(t, map[string]string{
		"memory.max":                       "1000000\n",
		"unit/memory.max":                  "max\n",
		"unit/cgroup.type":                 "domain\n",
		"unit/cgroup.controllers":          "cpuset cpu io memory pids\n",
		"unit/cgroup.procs":                procs,
		"unit/cgroup.subtree_control":      "",
		"unit/davit-server/cgroup.procs":   "",
		"unit/base/cgroup.subtree_control": "",
	})
	for _, name := range []string{"memory.max", "memory.swap.max", "memory.reclaim", "cpu.max", "pids.max"} {
		testenv.Write(t, mount, map[string]string{"unit/base/box/" + name: ""})
	}
	found := findHierarchies("0::/slice/unit\n", fmt.Sprintf("30 20 0:26 /slice %s rw shared:4 - cgroup2 cgroup2 rw\n", mount))
	if len(found) != 1 || found[0].own != mount+"/unit" {
		t.Fatalf("found %+v", found)
	}
	found[0].base = mount + "/unit/base"
	return found[0]
}

func TestV2MovesTheServerDownAndSetsLimits(t *testing.T) {
	h := standIn(t, fmt.Sprintln(os.Getpid()))
	if err := h.distribute(); err != nil {
		t.Fatal(err)
	}
	groups, err := (&cgroups{usable: []*hierarchy{h}}).create("box", Limits{Memory: 64 << 20, CPU: 1.5, Processes: 9})
	if err != nil {
		t.Fatal(err)
	}
	var sys syscall.SysProcAttr
	leave, err := groups[0].join(&sys)
	if err != nil || !sys.UseCgroupFD || leave() != nil {
		t.Fatalf("join: %+v, %v", sys, err)
	}
	testenv.Write(t, groups[0].dir, map[string]string{"memory.current": "4096\n", "memory.events": "max 7\noom 1\noom_kill 1\n"})
	box := &Box{groups: groups}
	if err := box.reclaim(); err != nil || !box.OutOfMemory() {
		t.Errorf("reclaim: %v; out of memory: %t", err, box.OutOfMemory())
	}
	for file, want := range map[string]string{
		"davit-server/cgroup.procs":   fmt.Sprint(os.Getpid()),
		"cgroup.subtree_control":      "+pids +memory +cpu",
		"base/cgroup.subtree_control": "+pids +memory +cpu",
		"base/box/memory.max":         "67108864",
		"base/box/memory.swap.max":    "67108864",
		"base/box/memory.reclaim":     "4096",
		"base/box/cpu.max":            "150000 100000",
		"base/box/pids.max":           "9",
	} {
		if got := readText(h.own, file); got != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	if got := h.boundMemory(1 << 30); got != 1000000 {
		t.Errorf("the machine has %d bytes", got)
	}
}

func TestV2LeavesASharedCgroupAlone(t *testing.T) {
	h := standIn(t, fmt.Sprintf("%d\n%d\n", os.Getppid(), os.Getpid()))
	p := probeCgroups([]*hierarchy{h}).protection(Memory, memoryController)
	if p.Active || !strings.Contains(p.Detail, "Delegate=yes") {
		t.Errorf("got %+v", p)
	}
}

// This much of v2 needs no controller, so it runs on the real thing even beside v1.
func TestV2StartsAChildInItsCgroupAndKillsIt(t *testing.T) {
	_, own, _ := strings.Cut("\n"+readText("/proc/self/cgroup"), "\n0::")
	h := locate("", strings.TrimSpace(own), readText("/proc/self/mountinfo"))
	if os.Geteuid() != 0 {
		t.Skip("making a cgroup needs root")
	} else if h == nil || !writable(h.own) {
		testenv.Missing(t, "a writable cgroup v2")
	}
	g := &group{hierarchy: h, dir: filepath.Join(h.own, fmt.Sprint("davit-test-", os.Getpid()))}
	if err := makeCgroup(g.dir); err != nil {
		t.Fatal(err)
	}
	box := &Box{host: &Host{abilities: probe(), system: systemGrants()}, user: self(), groups: []*group{g}}
	box.view, box.grants = newView(resolvedSpec{}, t.TempDir(), box.user), box.host.system
	defer func() { _ = box.Close() }()
	if err := checkCloneInto(g.dir); err != nil {
		testenv.Missing(t, "CLONE_INTO_CGROUP")
	}
	cmd := exec.Command("/bin/sleep", "600")
	if err := box.Enter(func() error { return nil }, func(sys *syscall.SysProcAttr) error {
		cmd.SysProcAttr = sys
		return cmd.Start()
	}); err != nil {
		t.Fatal(err)
	}
	if got := box.Members(); !slices.Equal(got, []int{cmd.Process.Pid}) {
		t.Errorf("the members are %v, want %d", got, cmd.Process.Pid)
	}
	if err := box.Close(); err != nil || cmd.Wait() == nil || writable(g.dir) {
		t.Errorf("after Close: %v, %v", err, cmd.ProcessState)
	}
}

func FuzzFindHierarchies(f *testing.F) {
	f.Add("4:cpu,cpuacct:/a\n3:pids:/\n0::/\n", `1 2 0:3 / /no\040such rw - cgroup cgroup rw,cpu,cpuacct`)
	f.Add("3:pids:/../x\n", "1 2 0:3 / /none rw - cgroup cgroup rw,pids\n - \n")
	f.Fuzz(func(t *testing.T, membership, mountinfo string) {
		for _, h := range findHierarchies(membership, mountinfo) {
			if len(h.controllers) == 0 || filepath.IsAbs(h.mount) && !within(h.own, filepath.Clean(h.mount)) {
				t.Errorf("found %+v", h)
			}
		}
	})
}
