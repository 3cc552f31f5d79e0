package process_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testenv"
)

// server is another process that guards one tree.
type server struct {
	transcript
	cmd   *exec.Cmd
	input io.Closer
}

func startServer(t *testing.T, script string) *server {
	t.Helper()
	s := &server{transcript: transcript{dir: t.TempDir()}}
	s.cmd = exec.CommandContext(t.Context(), "/proc/self/exe", "play", "server", s.dir, script)
	s.cmd.Stdout = s
	var err error
	s.input, err = s.cmd.StdinPipe()
	must(t, err)
	must(t, s.cmd.Start())
	return s
}

func (s *server) freeze(t *testing.T) {
	t.Helper()
	must(t, s.input.Close())
	s.await(t, "frozen")
}

func (s *server) kill(t *testing.T) {
	t.Helper()
	must(t, s.cmd.Process.Kill())
	if err := s.cmd.Wait(); err == nil {
		t.Fatal("the server exited by itself")
	}
}

// guardianOf returns the one child of parent that is a guardian, once it has taken its name.
func guardianOf(t *testing.T, parent int) (pid int) {
	t.Helper()
	testenv.Eventually(t, "the guardian is up", func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/status")
		for _, file := range files {
			status, _ := os.ReadFile(file)
			if strings.HasPrefix(string(status), "Name:\tguardian\n") && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
				pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(file)))
			}
		}
		return pid != 0
	})
	return pid
}

func TestGuardianEndsTheFrozenTreeOfAKilledServer(t *testing.T) {
	// The first process has no marker, so the guardian must go by what the server told it.
	s := startServer(t, `(trap "" TERM; sleep 600 & echo deaf=$!)
		(trap 'echo >asked; exit' TERM; echo ready; sleep 600 & wait) &`+strings.Replace(sprawl, "wait", `exec env -i PATH="$PATH" sleep 600`, 1))
	pids := append(s.sprawled(t), s.numbers(t, "deaf", 1)...)
	s.await(t, "ready")
	s.freeze(t)
	await(t, "frozen", pids...)
	guardian := guardianOf(t, s.cmd.Process.Pid)
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		must(t, syscall.Kill(guardian, sig))
	}

	s.kill(t)
	await(t, "gone", guardian)
	expect(t, "gone", pids...)
	if _, err := os.Stat(filepath.Join(s.dir, "asked")); err != nil {
		t.Errorf("the tree had no chance to clean up: %v", err)
	}
}

func TestNextServerEndsWhatAKilledGuardianLeft(t *testing.T) {
	s := startServer(t, sprawl)
	pids := s.sprawled(t)
	s.freeze(t)
	guardian := guardianOf(t, s.cmd.Process.Pid)
	must(t, syscall.Kill(guardian, syscall.SIGKILL))
	s.kill(t)

	must(t, guard(t, s.dir+"-other").Close())
	await(t, "frozen", pids...)
	guard(t, s.dir)
	expect(t, "gone", pids...)
}

func TestLateGuardianSparesTheNextServer(t *testing.T) {
	s := startServer(t, sprawl)
	s.sprawled(t)
	late := guardianOf(t, s.cmd.Process.Pid)
	must(t, syscall.Kill(late, syscall.SIGSTOP))
	await(t, "frozen", late)
	s.kill(t)

	_, out := start(t, guard(t, s.dir), sprawl)
	pids := out.sprawled(t)
	must(t, syscall.Kill(late, syscall.SIGCONT))
	await(t, "gone", late)
	expect(t, "running", pids...)
}

func TestDeathOfTheGuardianIsReportedAndStopsStarts(t *testing.T) {
	g := guard(t, t.TempDir())
	_, out := start(t, g, sprawl)
	pids := out.sprawled(t)
	must(t, syscall.Kill(guardianOf(t, os.Getpid()), syscall.SIGKILL))
	if err := <-g.Failed(); !strings.Contains(err.Error(), "guardian was killed by signal 9") {
		t.Errorf("got %v", err)
	}
	if _, err := g.Start(shell("sleep 600", "", nil)); err == nil {
		t.Error("a tree started with no guardian")
	}
	must(t, g.Close())
	expect(t, "gone", pids...)
}

func TestGuardianInitialisesEarly(t *testing.T) {
	out, err := exec.Command(testenv.Tool(t, "go"), "list", "-deps", ".").Output()
	must(t, err)
	for name := range strings.FieldsSeq(string(out)) {
		late := name == "os/exec" || name == "os/signal" || name == "path/filepath" || name == "net"
		if late || strings.Contains(name, ".") && !strings.HasPrefix(name, "davit.dev/") {
			t.Errorf("importing %s lets other packages initialise before the guardian takes over", name)
		}
	}
}
