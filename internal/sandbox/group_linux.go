package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// cpuPeriod is the span, in microseconds, over which a CPU limit is measured. It is the kernel's default.
	cpuPeriod = 100_000
	// Higher limits than these are as good as none, and the kernel would refuse them.
	maxCores     = 1 << 16
	maxProcesses = 1 << 21
)

// group is a box's cgroup in one hierarchy.
type group struct {
	*hierarchy
	dir    string
	limits Limits // those that this hierarchy enforces
}

func newGroup(h *hierarchy, name string, limits Limits) *group {
	g := &group{hierarchy: h, dir: filepath.Join(h.base, name)}
	if h.has(memoryController) {
		g.limits.Memory = limits.Memory
	}
	if h.has(cpuController) {
		g.limits.CPU = min(limits.CPU, maxCores)
	}
	if h.has(pidsController) {
		g.limits.Processes = min(limits.Processes, maxProcesses)
	}
	return g
}

// limit sets the memory limit, with a bound on swap so that it bites. The other limits depend on
// whether a thread of the server is inside, so join sets them.
func (g *group) limit() error {
	if g.limits.Memory == 0 {
		return nil
	}
	memory, swap := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes"
	if g.v2 {
		memory, swap = "memory.max", "memory.swap.max"
	}
	size := strconv.FormatInt(g.limits.Memory, 10)
	if err := writeControl(g.dir, memory, size); err != nil {
		return err
	}
	return unlessMissing(writeControl(g.dir, swap, size))
}

// setting is a value for one of a cgroup's files.
type setting struct {
	file, value string
	// visiting is the value while the server's thread is inside. It makes room for the thread, and
	// never throttles it, as the whole server waits for a thread that the collector cannot stop.
	visiting string
}

func (g *group) settings() []setting {
	var list []setting
	if n := g.limits.Processes; n > 0 {
		list = append(list, setting{"pids.max", strconv.Itoa(n), strconv.Itoa(n + 1)})
	} else if g.has(pidsController) {
		list = append(list, setting{"pids.max", "max", "max"}) // a kill leaves it at 0
	}
	if quota := int(g.limits.CPU * cpuPeriod); quota > 0 && g.v2 {
		list = append(list, setting{file: "cpu.max", value: fmt.Sprint(quota, cpuPeriod)})
	} else if quota > 0 {
		list = append(list, setting{"cpu.cfs_quota_us", strconv.Itoa(quota), "-1"})
	}
	return list
}

// join sees to it that a child which the calling thread forks with sys is born in the cgroup. The
// thread calls leave afterwards, which needs no access to files.
func (g *group) join(sys *syscall.SysProcAttr) (leave func() error, err error) {
	if !g.v2 {
		return g.visit()
	}
	for _, s := range g.settings() {
		if err := writeControl(g.dir, s.file, s.value); err != nil {
			return nil, err
		}
	}
	fd, err := unix.Open(g.dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	sys.UseCgroupFD, sys.CgroupFD = true, fd
	return func() error { return unix.Close(fd) }, nil
}

// visit moves the calling thread alone into a v1 cgroup. The server's memory is still charged to
// its main thread's. Naming the thread as 0 spares the kernel a lock that takes milliseconds.
func (g *group) visit() (leave func() error, err error) {
	home, err := openControl(g.own, "tasks")
	if err != nil {
		return nil, err
	}
	undo := []func() error{func() error {
		defer home.Close()
		_, err := home.WriteString("0")
		return err
	}}
	leave = func() (err error) {
		for _, step := range undo {
			err = errors.Join(err, step())
		}
		return err
	}
	for _, s := range g.settings() {
		f, err := openControl(g.dir, s.file)
		if err != nil {
			return nil, errors.Join(err, leave())
		}
		undo = append(undo, func() error {
			defer f.Close()
			// A CPU quota is invalid when a cgroup above has a lower one, which then holds.
			if _, err := f.WriteString(s.value); !errors.Is(err, unix.EINVAL) {
				return err
			}
			return nil
		})
		if _, err := f.WriteString(s.visiting); err != nil {
			return nil, errors.Join(err, leave())
		}
	}
	if err := writeControl(g.dir, "tasks", "0"); err != nil {
		return nil, errors.Join(err, leave())
	}
	return leave, nil
}

func (g *group) outOfMemory() bool {
	switch {
	case g.limits.Memory == 0:
		return false
	case g.v2:
		// oom_kill alone also counts the victims of a shortage on the whole machine.
		return readField("oom", g.dir, "memory.events") > 0 && readField("oom_kill", g.dir, "memory.events") > 0
	}
	return readField("oom_kill", g.dir, "memory.oom_control") > 0
}
