package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// killTimeout is how long a killed process may take to go. One that waits on a dead disk never does.
const killTimeout = 10 * time.Second

// readText returns a file of the kernel's, or "" if there is none.
func readText(elem ...string) string {
	data, _ := os.ReadFile(filepath.Join(elem...))
	return string(data)
}

// readField returns the number after a key at the start of a line, or 0.
func readField(key string, elem ...string) int64 {
	for line := range strings.Lines(readText(elem...)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			return n
		}
	}
	return 0
}

func openControl(dir, name string) (*os.File, error) {
	path := filepath.Join(dir, name)
	// Unlike os.OpenFile, this keeps the file out of the poller, where a write would wait out EAGAIN.
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_TRUNC|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func writeControl(dir, name, value string) error {
	f, err := openControl(dir, name)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(value)
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// makeCgroup makes a cgroup whose limits an app can read, whatever the umask.
func makeCgroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// cgroupMembers never lists the server, which v1 does while one of its threads is visiting.
func cgroupMembers(dir string) []int {
	var pids []int
	for field := range strings.FieldsSeq(readText(dir, "cgroup.procs")) {
		if pid, _ := strconv.Atoi(field); pid > 0 && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

func killCgroup(dir string) error {
	return retry(func() error {
		pids := cgroupMembers(dir)
		if len(pids) == 0 {
			return nil
		}
		if writeControl(dir, "cgroup.kill", "1") != nil {
			_ = writeControl(dir, "pids.max", "0") // without that controller, repeating has to do
			killEach(dir, pids)
		}
		return fmt.Errorf("process %d outlasts SIGKILL; check the disks that it uses", pids[0])
	})
}

// killEach takes a handle on each process before it checks the membership, as an ID can be reused.
func killEach(dir string, pids []int) {
	var handles []*os.Process
	for _, pid := range pids {
		if handle, err := os.FindProcess(pid); err == nil {
			handles = append(handles, handle)
		}
	}
	members := cgroupMembers(dir)
	for _, handle := range handles {
		if slices.Contains(members, handle.Pid) {
			_ = handle.Kill()
		}
		_ = handle.Release()
	}
}

// removeCgroup kills all that is in a cgroup and those beneath it, and removes them.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unlessMissing(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	if err := errors.Join(err, killCgroup(dir)); err != nil {
		return err
	}
	// A cgroup stays busy for a moment after its last process has left the list.
	return retry(func() error { return unlessMissing(os.Remove(dir)) })
}

func retry(attempt func() error) error {
	deadline := time.Now().Add(killTimeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
