package process

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Fields of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	statState     = 3
	statParent    = 4
	statGroup     = 5
	statSession   = 6
	statThreads   = 20
	statStarted   = 22
	statSize      = 23
	statResident  = 24
	statCodeStart = 26
	statEnvStart  = 50
	statEnvEnd    = 51
)

const (
	maxListings  = 8    // of /proc, for one search
	maxExecWaits = 1000 // of a millisecond each, for one process's environment
)

// stat is the fields of /proc/PID/stat from the state on.
type stat []string

func readStat(pid int) (stat, error) {
	data, err := readProc(pid, "stat", make([]byte, 1024))
	if err != nil {
		return nil, err
	}
	// The command's name comes before, and may itself hold spaces and brackets.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= statEnvEnd-statState {
		return nil, syscall.ESRCH
	}
	return fields, nil
}

func (s stat) number(field int) uint64 {
	n, _ := strconv.ParseUint(s[field-statState], 10, 64)
	return n
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc reads a file in one call, so that all of it is from one moment. It outgrows buf if it must.
func readProc(pid int, name string, buf []byte) ([]byte, error) {
	fd, err := syscall.Open(procPath(pid, name), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(fd) }()
	for {
		n, err := syscall.Pread(fd, buf, 0)
		if err != nil {
			return nil, err
		}
		if n < len(buf) {
			return buf[:n], nil
		}
		buf = make([]byte, 4*len(buf))
	}
}

func inspect(pid int) (proc, error) {
	s, err := readStat(pid)
	if err != nil {
		return proc{}, err
	}
	return proc{
		pid:     pid,
		parent:  int(s.number(statParent)),
		group:   int(s.number(statGroup)),
		session: int(s.number(statSession)),
		started: s.number(statStarted),
		stopped: s[0] == "T" || s[0] == "t",
		// The state is the main thread's. Other threads may still hold ports and files.
		dead: (s[0] == "Z" || s[0] == "X") && s.number(statThreads) <= 1,
	}, nil
}

// eachProcess visits every process. It lists them until no new one appears, or it would miss the
// child of a process that forks and exits meanwhile, as a daemon does.
func eachProcess(visit func(proc)) error {
	seen := map[string]bool{}
	for range maxListings {
		names, err := list("/proc")
		if err != nil {
			return err
		}
		before := len(seen)
		for _, name := range names {
			if seen[name] || name[0] > '9' {
				continue
			}
			seen[name] = true
			pid, _ := strconv.Atoi(name)
			switch p, err := inspect(pid); {
			case err == nil:
				visit(p)
			case !errors.Is(err, syscall.ESRCH) && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission):
				return err
			}
		}
		if len(seen) == before {
			break
		}
	}
	return nil
}

func list(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// markerOf returns the marker that a process was started with, or "". In the midst of an exec the
// environment reads as empty, so that is waited out.
func markerOf(pid int) string {
	buf := make([]byte, 8<<10)
	for range maxExecWaits {
		environment, err := readProc(pid, "environ", buf)
		if err != nil || len(environment) > 0 {
			return markerIn(environment)
		}
		s, err := readStat(pid)
		if err != nil || s.number(statSize) == 0 {
			break // exiting, or a thread of the kernel
		}
		if s.number(statCodeStart) != 0 && s.number(statEnvStart) == s.number(statEnvEnd) {
			// The program is loaded, and the environment is truly empty unless that has just changed.
			environment, _ = readProc(pid, "environ", buf)
			return markerIn(environment)
		}
		time.Sleep(time.Millisecond)
	}
	return ""
}
