package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/sandbox"
	"davit.dev/davit/internal/testenv"
)

// TestMain lets the test binary play the programs that a test needs.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "play" {
		syscall.Umask(0o022) // apps' users must be able to read the tests' files
		os.Exit(m.Run())
	}
	var err error
	switch args := os.Args[3:]; os.Args[2] {
	case "rename":
		err = os.Rename(args[0], args[1])
	case "glutton":
		fmt.Println(len(strings.Repeat("x", 128<<20)))
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a host and a guardian over a data directory.
type server struct {
	*sandbox.Host
	t        testing.TB
	data     string
	guardian *process.Guardian
}

func newServer(t testing.TB, data string) *server {
	t.Helper()
	must(t, os.MkdirAll(data, 0o755))
	guardian, err := process.Guard(t.Context(), data)
	must(t, err)
	host, err := sandbox.Open(sandbox.Config{State: filepath.Join(data, "users"), Owner: data})
	must(t, err)
	t.Cleanup(func() {
		must(t, guardian.Close())
		must(t, host.Close())
	})
	return &server{Host: host, t: t, data: data, guardian: guardian}
}

func (s *server) has(name string) bool {
	for _, p := range s.Protections() {
		if p.Name == name {
			return p.Active
		}
	}
	return false
}

// need skips a test that the host cannot run. What only root can have is not expected of others, even in CI.
func (s *server) need(names ...string) {
	s.t.Helper()
	for _, name := range names {
		if s.has(name) {
			continue
		}
		if name != sandbox.Files && name != sandbox.Signals && os.Geteuid() != 0 {
			s.t.Skipf("the protection %q needs root", name)
		}
		testenv.Missing(s.t, "the protection "+name)
	}
}

// app makes an app's directories, and returns a spec that writes to work and tmp.
func (s *server) app(name string) sandbox.Spec {
	s.t.Helper()
	if s.has(sandbox.SeparateUsers) {
		s.need(sandbox.PrivateTemp) // the test's directory is closed to others
	}
	user, err := s.User(name)
	must(s.t, err)
	spec := sandbox.Spec{User: user}
	for _, sub := range []string{"work", "tmp"} {
		dir := filepath.Join(s.data, "apps", name, sub)
		must(s.t, os.MkdirAll(dir, 0o700))
		must(s.t, os.Chown(dir, user.UID, user.GID))
		must(s.t, os.Chmod(filepath.Dir(dir), 0o755))
		spec.Write = append(spec.Write, dir)
	}
	spec.Temp, spec.Read = spec.Write[1], []string{self(s.t)}
	return spec
}

func self(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	must(t, os.Chmod(path, 0o755))
	return path
}

func (s *server) box(spec sandbox.Spec) *sandbox.Box {
	s.t.Helper()
	box, err := s.Box(spec)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, box.Close()) })
	return box
}

// start runs a script in the spec's first writable directory. $SELF is the test binary.
func (s *server) start(spec sandbox.Spec, box *sandbox.Box, script string) (*process.Tree, *transcript) {
	s.t.Helper()
	out := &transcript{}
	tree, err := s.guardian.Start(process.Command{
		Args: []string{"sh", "-c", script}, Dir: spec.Write[0], Output: out, Box: box,
		Env: []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "SELF=" + self(s.t), "DATA=" + s.data, "TMPDIR=" + spec.Temp, "GOCOVERDIR=."},
	})
	must(s.t, err)
	return tree, out
}

// allows runs each script in a box of its own, and returns the last one's output.
func (s *server) allows(spec sandbox.Spec, scripts ...string) (output string) {
	s.t.Helper()
	for _, script := range scripts {
		tree, out := s.start(spec, s.box(spec), script)
		if err := tree.Err(); err != nil {
			s.t.Errorf("%s: %v: %s", script, err, out)
		}
		output = strings.TrimSpace(out.String())
	}
	return output
}

func (s *server) refuses(spec sandbox.Spec, scripts ...string) {
	s.t.Helper()
	for _, script := range scripts {
		tree, out := s.start(spec, s.box(spec), script)
		if tree.Err() == nil || strings.Contains(out.String(), "not found") {
			s.t.Errorf("%s was not refused: %s", script, out)
		}
	}
}

type transcript struct {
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

func TestTheSameHoldsForAServerThatIsNotRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests are not root's already")
	}
	const nobody = 65534
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chown(dir, nobody, nobody))
	program, err := os.ReadFile(self(t))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "test"), program, 0o700))
	must(t, os.Chown(filepath.Join(dir, "test"), nobody, nobody))

	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.timeout="+(5*time.Minute).String())
	cmd.Dir, cmd.Env = dir, []string{"TMPDIR=" + dir, "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v\n%s", err, out)
	}
}
