package certs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/libdns/libdns"

	"davit.dev/davit/internal/fault"
)

const (
	hookTimeout = 2 * time.Minute
	// maxHookOutput is how much of the end of a failed hook's standard error is reported.
	maxHookOutput = 1 << 10
)

// hook is a DNS provider that runs the operator's program: PROGRAM present|cleanup NAME VALUE.
type hook struct{ program string }

func newHook(program string) (*hook, error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil, fault.Errorf(fault.Invalid, "cannot run the DNS hook: %w; write --acme-dns as exec:/path/to/program, with no arguments, and make the program executable", err)
	}
	return &hook{found}, nil
}

func (h *hook) AppendRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	return h.each(ctx, "present", zone, records)
}

func (h *hook) DeleteRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	return h.each(ctx, "cleanup", zone, records)
}

func (h *hook) each(ctx context.Context, action, zone string, records []libdns.Record) ([]libdns.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	for i, record := range records {
		var stderr tail
		cmd := exec.CommandContext(ctx, h.program, action, libdns.AbsoluteName(record.RR().Name, zone), record.RR().Data)
		cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = &stderr, time.Second, &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			if ctx.Err() != nil {
				err = ctx.Err()
			}
			return records[:i], fmt.Errorf("%s %s: %w: %s", h.program, action, err, bytes.TrimSpace(stderr))
		}
	}
	return records, nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxHookOutput):]
	return len(p), nil
}
