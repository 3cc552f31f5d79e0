package process

import (
	"bytes"
	"os"
	"syscall"
)

// proc is a process as it was at one moment.
type proc struct {
	pid, parent, group, session int

	started uint64 // in the system's own unit; with pid, it names one process for good
	stopped bool
	dead    bool // nothing is left but its exit status
}

// open returns a handle on p, or nil if p is gone, even if another process now has its ID.
func (p proc) open() *os.Process {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return nil
	}
	if now, err := inspect(p.pid); err != nil || now.started != p.started {
		_ = handle.Release()
		return nil
	}
	return handle
}

// signal reports no failure: callers look at what is still running.
func (p proc) signal(sig syscall.Signal) {
	if handle := p.open(); handle != nil {
		_ = handle.Signal(sig)
		_ = handle.Release()
	}
}

// markerIn returns the marker in a block of NUL-terminated variables, or "".
func markerIn(environment []byte) string {
	for entry := range bytes.SplitSeq(environment, []byte{0}) {
		if marker, ok := bytes.CutPrefix(entry, []byte(treeVariable+"=")); ok {
			return string(marker)
		}
	}
	return ""
}
