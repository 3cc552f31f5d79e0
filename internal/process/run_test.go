package process_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/testenv"
)

func TestRunReportsHowTheFirstProcessEnded(t *testing.T) {
	g := guard(t, t.TempDir())
	must(t, g.Run(t.Context(), shell("echo unheard", "", nil)))
	for script, want := range map[string]string{
		"exit 1":     "exited with status 1",
		"kill -9 $$": "was killed by signal 9 (killed)",
	} {
		err := g.Run(t.Context(), shell(script, "", nil))
		if exit, ok := errors.AsType[*process.ExitError](err); !ok || exit.Error() != want {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}

func TestOutputIsWholeAndInOrderWhenDone(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `cat; for i in 1 2; do echo out; echo err >&2; done; printf %0300000d 0`)
	must(t, tree.Err())
	if got := out.String(); got != "out\nerr\nout\nerr\n"+strings.Repeat("0", 300000) {
		t.Errorf("got %d bytes: %.40q", len(got), got)
	}
}

func TestOutputThatFailsDoesNotBlockTheTree(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "closed"))
	must(t, err)
	must(t, closed.Close())
	must(t, guard(t, t.TempDir()).Run(t.Context(), shell("printf %0300000d 0", "", closed)))
}

func TestProgramAndVariablesComeFromTheCommandAlone(t *testing.T) {
	t.Setenv("SERVERS", "leaked")
	dir := testenv.Tree(t, map[string]string{"bin/tool": "#!/bin/sh\necho \"$A$SERVERS\"", "first/tool": "not executable"})
	must(t, os.Chmod(filepath.Join(dir, "bin/tool"), 0o755))
	g := guard(t, dir)
	for _, c := range [][2]string{{"tool", "first:bin"}, {"tool", dir + "/bin"}, {"./bin/tool", ""}, {dir + "/bin/tool", ""}} {
		var out transcript
		env := []string{"A=1", "PATH=/absent", "PATH=" + c[1], "A=2"}
		must(t, g.Run(t.Context(), process.Command{Args: c[:1], Dir: dir, Env: env, Output: &out}))
		if out.String() != "2\n" {
			t.Errorf("%q printed %q", c, &out)
		}
	}
}

func TestProgramThatCannotRunIsAFault(t *testing.T) {
	dir := testenv.Tree(t, map[string]string{"plain": "#!/bin/sh\n", "windows": "#!/bin/sh\r\n", "junk": "junk"})
	must(t, os.Chmod(filepath.Join(dir, "windows"), 0o755))
	must(t, os.Chmod(filepath.Join(dir, "junk"), 0o755))
	g := guard(t, dir)
	for want, cmd := range map[string]process.Command{
		"is empty":        {},
		"not on PATH":     {Args: []string{"sh"}},
		"no such file":    {Args: []string{"./absent"}, Dir: dir},
		"no directory":    {Args: []string{"/bin/sh"}, Dir: dir + "/absent"},
		"chmod +x":        {Args: []string{"./plain"}, Dir: dir},
		"its interpreter": {Args: []string{"./windows"}, Dir: dir},
		"not a program":   {Args: []string{"./junk"}, Dir: dir},
		"NUL byte":        {Args: []string{"/bin/sh"}, Env: []string{"A=hunter2\x00"}},
		"system's limit":  {Args: []string{"/bin/sh"}, Env: []string{"A=" + strings.Repeat("hunter2", 1<<20)}},
	} {
		_, err := g.Start(cmd)
		if fault.Reason(err) == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a fault with %q", err, want)
		}
	}
}

func TestRunReturnsTheCauseOfItsContext(t *testing.T) {
	g, cause := guard(t, t.TempDir()), errors.New("superseded")
	ctx, cancel := context.WithCancelCause(t.Context())
	var out transcript
	result := make(chan error)
	go func() { result <- g.Run(ctx, shell("echo ready; exec sleep 600", "", &out)) }()
	out.await(t, "ready")
	cancel(cause)
	if err := <-result; !errors.Is(err, cause) {
		t.Errorf("while running: got %v", err)
	}
	if err := g.Run(ctx, shell("true", "", nil)); !errors.Is(err, cause) {
		t.Errorf("before starting: got %v", err)
	}
}

func TestStopGivesAChildItsGraceAfterItsWrapperDies(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `"$SELF" play lingerer; echo unreached`)
	out.await(t, "ready")
	must(t, tree.Freeze())
	var stopping sync.WaitGroup
	stopping.Go(func() { tree.Stop(forever) })
	out.await(t, "asked")
	if err := tree.Freeze(); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("Freeze of a stopping tree: got %v", err)
	}
	testenv.Write(t, out.dir, map[string]string{"leave": ""})
	stopping.Wait()
	if got := out.String(); got != "ready\nasked\nleft\n" {
		t.Errorf("got %q", got)
	}
	must(t, tree.Thaw())
	if got := tree.Memory(); got != 0 {
		t.Errorf("an ended tree holds %d bytes", got)
	}
}

func TestShorterStopOvertakesALongerOne(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `exec "$SELF" play lingerer`)
	out.await(t, "ready")
	var stopping sync.WaitGroup
	stopping.Go(func() { tree.Stop(forever) })
	out.await(t, "asked")
	tree.Stop(0)
	stopping.Wait()
	if err := tree.Err(); err == nil || !strings.Contains(err.Error(), "signal 9") {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsTreesThatStartMeanwhile(t *testing.T) {
	g := guard(t, t.TempDir())
	trees := make(chan *process.Tree)
	go func() {
		defer close(trees)
		for {
			tree, err := g.Start(shell("exec sleep 600", "", nil))
			if err != nil {
				return
			}
			trees <- tree
		}
	}()
	first := <-trees
	must(t, g.Close())
	for tree := first; tree != nil; tree = <-trees {
		select {
		case <-tree.Done():
		default:
			t.Error("a tree outlived Close")
		}
	}
	select {
	case err := <-g.Failed():
		t.Errorf("Close counted as a failure: %v", err)
	default:
	}
}

func TestMemoryCountsTheWholeTree(t *testing.T) {
	tree, out := start(t, guard(t, t.TempDir()), `"$SELF" play listener; true`)
	out.await(t, "port=")
	awake := tree.Memory()
	must(t, tree.Freeze())
	if frozen := tree.Memory(); min(awake, frozen) < 64<<20 || max(awake, frozen) > 1<<30 {
		t.Errorf("got %d bytes awake and %d frozen, want a little over 64 MiB", awake, frozen)
	}
}

func BenchmarkStart(b *testing.B) {
	g := guard(b, b.TempDir())
	for b.Loop() {
		tree, err := g.Start(shell("true", "", nil))
		b.StopTimer()
		must(b, err)
		must(b, tree.Err())
		b.StartTimer()
	}
}

func BenchmarkThaw(b *testing.B) {
	tree, _ := start(b, guard(b, b.TempDir()), "sleep 600; true")
	for b.Loop() {
		b.StopTimer()
		must(b, tree.Freeze())
		b.StartTimer()
		must(b, tree.Thaw())
	}
}
