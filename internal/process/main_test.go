package process_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/testenv"
)

// forever is a grace that no test waits out.
const forever = time.Hour

// TestMain lets the test binary play the programs that a test needs.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "play" {
		os.Exit(m.Run())
	}
	if err := play(os.Args[2], os.Args[3:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func play(role string, args []string) error {
	switch role {
	case "server":
		return serve(args[0], args[1])
	case "listener":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		ballast := strings.Repeat("x", 64<<20)
		fmt.Printf("port=%d\n", listener.Addr().(*net.TCPAddr).Port)
		time.Sleep(forever)
		fmt.Println(ballast)
	case "lingerer":
		term := make(chan os.Signal, 1)
		signal.Notify(term, syscall.SIGTERM)
		fmt.Println("ready")
		<-term
		fmt.Println("asked")
		for _, err := os.Stat("leave"); err != nil; _, err = os.Stat("leave") {
			time.Sleep(time.Millisecond)
		}
		fmt.Println("left")
	}
	return nil
}

// serve runs a script as a server would, and freezes it when its own input closes.
func serve(owner, script string) error {
	g, err := process.Guard(context.Background(), owner)
	if err != nil {
		return err
	}
	tree, err := g.Start(shell(script, owner, os.Stdout))
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	if err := tree.Freeze(); err != nil {
		return err
	}
	fmt.Println("frozen")
	time.Sleep(forever)
	return nil
}

// shell is a script in which $SELF is the test binary.
func shell(script, dir string, output io.Writer) process.Command {
	self, _ := os.Executable()
	return process.Command{
		Args: []string{"/bin/sh", "-c", script}, Dir: dir, Output: output,
		Env: []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self, "GOCOVERDIR=" + dir},
	}
}

func guard(t testing.TB, owner string) *process.Guardian {
	t.Helper()
	g, err := process.Guard(t.Context(), owner)
	must(t, err)
	t.Cleanup(func() { must(t, g.Close()) })
	return g
}

func start(t testing.TB, g *process.Guardian, script string) (*process.Tree, *transcript) {
	t.Helper()
	out := &transcript{dir: t.TempDir()}
	tree, err := g.Start(shell(script, out.dir, out))
	must(t, err)
	return tree, out
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript is the output of a script that runs in dir.
type transcript struct {
	dir  string
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *transcript) await(t testing.TB, text string) {
	t.Helper()
	testenv.Eventually(t, "the output has "+text, func() bool { return strings.Contains(o.String(), text) })
}
