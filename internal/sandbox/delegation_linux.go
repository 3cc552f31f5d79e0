package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// serverCgroup is where the server goes on v2, in which a cgroup that hands controllers down to
// others may hold no process itself.
const serverCgroup = "davit-server"

func (h *hierarchy) checkDelegated() error {
	if !writable(h.own) || !writable(h.own, "cgroup.subtree_control") || !writable(h.own, "cgroup.procs") || h.keptBySystemd() {
		return fmt.Errorf("the cgroup %s is not delegated to the server; %s", h.own, delegationAdvice)
	}
	if h.isRoot() {
		return nil
	}
	for _, pid := range cgroupMembers(h.own) {
		if parent := readField("PPid:", "/proc", strconv.Itoa(pid), "status"); int(parent) != os.Getpid() {
			return fmt.Errorf("the server shares the cgroup %s with other programs; %s", h.own, delegationAdvice)
		}
	}
	return nil
}

// keptBySystemd matters for root, who can write to a cgroup that systemd would then set back.
func (h *hierarchy) keptBySystemd() bool {
	if _, err := os.Stat("/run/systemd/system"); err != nil || os.Geteuid() != 0 {
		return false
	}
	for _, mark := range []string{"trusted.delegate", "user.delegate"} {
		if _, err := unix.Getxattr(h.own, mark, nil); err == nil {
			return false
		}
	}
	return true
}

// isRoot reports whether the server is in the machine's topmost cgroup, which may hold processes regardless.
func (h *hierarchy) isRoot() bool { return readText(h.own, "cgroup.type") == "" }

// checkCloneInto tries CLONE_INTO_CGROUP, which old kernels and some containers refuse, with a
// child that has no program to run.
func checkCloneInto(dir string) error {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	_, err = syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: fd}})
	if !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("start a process in a cgroup: %w", err)
	}
	return nil
}

// distribute makes the controllers available to the boxes' cgroups.
func (h *hierarchy) distribute() error {
	if !h.isRoot() {
		leaf := filepath.Join(h.own, serverCgroup)
		if err := makeCgroup(leaf); err != nil {
			return err
		}
		h.vacated = true
		if err := moveProcesses(h.own, leaf); err != nil {
			return err
		}
	}
	if err := h.switchControllers(h.own, "+"); err != nil {
		return err
	}
	return h.switchControllers(h.base, "+")
}

// moveBack undoes distribute, so that another process can be started in the server's first cgroup.
func (h *hierarchy) moveBack() error {
	if !h.vacated {
		return nil
	}
	h.vacated = false
	leaf := filepath.Join(h.own, serverCgroup)
	if err := errors.Join(h.switchControllers(h.own, "-"), moveProcesses(leaf, h.own), os.Remove(leaf)); err != nil {
		return fmt.Errorf("return the server to its cgroup: %w", err)
	}
	return nil
}

func (h *hierarchy) switchControllers(dir, sign string) error {
	return writeControl(dir, "cgroup.subtree_control", sign+strings.Join(h.controllers, " "+sign))
}

// moveProcesses moves the server last.
func moveProcesses(from, to string) error {
	for _, pid := range append(cgroupMembers(from), os.Getpid()) {
		if err := writeControl(to, "cgroup.procs", strconv.Itoa(pid)); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}
