package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MachineMemory returns the bytes of memory that the server and its apps have between them: the
// machine's, or less in a cgroup with a limit. It is 0 if that is unknown.
func MachineMemory() int64 {
	total := readField("MemTotal:", "/proc/meminfo") << 10
	for _, h := range ownHierarchies() {
		total = h.boundMemory(total)
	}
	return total
}

// boundMemory lowers a size to the memory limits of the server's cgroup and those above it.
func (h *hierarchy) boundMemory(size int64) int64 {
	file := "memory.limit_in_bytes"
	if h.v2 {
		file = "memory.max"
	}
	for dir := h.own; dir != "/" && within(dir, h.mount); dir = filepath.Dir(dir) {
		if limit, err := strconv.ParseInt(strings.TrimSpace(readText(dir, file)), 10, 64); err == nil {
			size = min(size, limit)
		}
	}
	return size
}

// Reclaim offers the memory of a frozen tree to swap. It does nothing where there is no swap, or
// no means to ask. It can take as long as the writing does.
func (b *Box) Reclaim() error {
	if readField("SwapFree:", "/proc/meminfo") == 0 {
		return nil
	}
	return b.reclaim()
}

func (b *Box) reclaim() error {
	for _, g := range b.groups {
		if !g.v2 || !g.has(memoryController) {
			continue
		}
		err := writeControl(g.dir, "memory.reclaim", strings.TrimSpace(readText(g.dir, "memory.current")))
		if err == nil || errors.Is(err, unix.EAGAIN) { // not all of it could go
			return nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("reclaim memory: %w", err)
		}
	}
	for _, pid := range b.Members() {
		pageOut(pid)
	}
	return nil
}

// pageOut advises the kernel to swap out a process's private, writable memory. Code stays, as
// other apps run it too. A refusal only leaves the memory where it is.
func pageOut(pid int) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer closeFD(handle)
	for line := range strings.Lines(readText("/proc", strconv.Itoa(pid), "maps")) {
		var start, end uintptr
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || mode != "rw-p" {
			continue
		}
		region := [2]uintptr{start, end - start} // an iovec in the other process
		_, _, _ = unix.Syscall6(unix.SYS_PROCESS_MADVISE, uintptr(handle), uintptr(unsafe.Pointer(&region)), 1, unix.MADV_PAGEOUT, 0, 0)
	}
}
