package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/process"
	"davit.dev/davit/internal/sandbox"
	"davit.dev/davit/internal/testenv"
)

// everywhere runs a test under /tmp, which a box replaces, and outside it.
func everywhere(t *testing.T, test func(t *testing.T, s *server, outside string)) {
	for _, parent := range []string{"/tmp", "/var/tmp"} {
		t.Run(strings.ReplaceAll(parent, "/", "_"), func(t *testing.T) {
			t.Setenv("TMPDIR", parent)
			s := newServer(t, filepath.Join(t.TempDir(), "data"))
			s.need(sandbox.Files)
			test(t, s, filepath.Dir(s.data))
		})
	}
}

func TestAnAppReachesOnlyItsOwnFiles(t *testing.T) {
	everywhere(t, func(t *testing.T, s *server, outside string) {
		app := s.app("shop")
		s.app("blog")
		testenv.Write(t, outside, map[string]string{
			"data/token": "x", "data/apps/blog/work/db": "x", "data/apps/shop/unnamed": "x", "data/apps/shop/scratch/f": "x",
			"diary": "x", "tools/lib": "x", "ca.pem": "x",
		})
		must(t, os.Chmod(outside+"/tools/lib", 0o666))
		app.Read = append(app.Read, outside+"/tools", outside+"/ca.pem", outside+"/missing")

		s.refuses(app, `cat $DATA/token`, `cat $DATA/apps/blog/work/db`, `ls $DATA/apps/blog/work`,
			`cat ../unnamed`, `cat ../scratch/f`, `cat $DATA/../diary`, `echo >$DATA/new`,
			`echo >>$DATA/../tools/lib`, `echo >$DATA/../tools/new`, `ln $DATA/token mine`)
		s.allows(app, `cat $DATA/../tools/lib $DATA/../ca.pem /etc/passwd /proc/self/status`,
			`mkdir -p a/b && echo x >a/b/f && ln a/b/f $TMPDIR/g && $SELF play rename a $TMPDIR/a && rm -r $TMPDIR/a`,
			`echo >/dev/null && echo >/dev/stdout && echo >/dev/stderr && cat /dev/stdin && head -c1 /dev/urandom`)
	})
}

func TestTheDataDirectoryIsCarvedOutOfAReadablePath(t *testing.T) {
	everywhere(t, func(t *testing.T, s *server, outside string) {
		app := s.app("shop")
		testenv.Write(t, outside, map[string]string{"data/token": "x", "tools/lib": "x"})
		must(t, os.Symlink("data", outside+"/shortcut"))
		app.Read = append(app.Read, outside)
		s.allows(app, `cat $DATA/../tools/lib`, `echo >f && ln f $TMPDIR/f`)
		s.refuses(app, `cat $DATA/token`, `cat $DATA/../shortcut/token`)
	})
}

func TestListShowsNamesButNoContents(t *testing.T) {
	everywhere(t, func(t *testing.T, s *server, outside string) {
		app := s.app("shop")
		testenv.Write(t, outside, map[string]string{"data/token": "x", "diary": "x"})
		s.refuses(app, `ls /`)
		app.List = true
		s.allows(app, `until [ $PWD = / ]; do cd .. && ls || exit; done`)
		s.refuses(app, `cat $DATA/token`, `cat $DATA/../diary`)
	})
}

func TestPathsWorkAsSpelledButAnAppsLinksWidenNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, s *server, outside string) {
		app := s.app("shop")
		testenv.Write(t, outside, map[string]string{"data/token": "x", "versions/v1/lib": "x"})
		must(t, os.Symlink("versions/v1", outside+"/current"))
		must(t, os.Symlink(s.data, app.Write[0]+"/planted"))
		app.Read = append(app.Read, outside+"/current", app.Write[0]+"/planted")
		s.allows(app, `cat $DATA/../current/lib`)
		s.refuses(app, `cat planted/token`)
	})
}

func TestAnAppCannotTouchTheServerOrANeighbour(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Files, sandbox.Signals)
	app, other := s.app("shop"), s.app("blog")
	_, out := s.start(other, s.box(other), `echo $$ ready; exec sleep 600`)
	out.await(t, "ready")
	for _, pid := range []string{fmt.Sprint(os.Getpid()), strings.Fields(out.String())[0]} {
		s.allows(app, "test -d /proc/"+pid)
		s.refuses(app, "cat /proc/"+pid+"/environ", "true </proc/"+pid+"/mem", "kill -0 "+pid)
	}
	s.allows(app, `sleep 600 & kill $!`)
}

func TestAnAppHasNoPrivilegeAndAFixedUmask(t *testing.T) {
	s := newServer(t, t.TempDir())
	app := s.app("shop")
	defer syscall.Umask(syscall.Umask(0o077))
	status := s.allows(app, `cat /proc/self/status`)
	want := []string{"NoNewPrivs:\t1", "CapPrm:\t0000000000000000", "Umask:\t0022", fmt.Sprintf("Uid:\t%d\t%[1]d", app.User.UID)}
	if s.has(sandbox.SeparateUsers) {
		want = append(want, "Groups:\t \n")
	}
	for _, line := range want {
		if !strings.Contains(status, line) {
			t.Errorf("no %q in\n%s", line, status)
		}
	}
	if mask := syscall.Umask(0o077); mask != 0o077 {
		t.Errorf("the server's umask became %o", mask)
	}
}

func TestTempIsPrivate(t *testing.T) {
	everywhere(t, func(t *testing.T, s *server, outside string) {
		s.need(sandbox.PrivateTemp)
		app := s.app("shop")
		// A link where a mount point is due must not lead the server elsewhere.
		elsewhere := t.TempDir()
		must(t, os.Symlink(elsewhere, filepath.Join(app.Temp, filepath.Base(filepath.Dir(outside)))))
		s.allows(app, `echo >/tmp/note && test -f $TMPDIR/note && echo >/dev/shm/note`)
		s.refuses(s.app("blog"), `cat /tmp/note`, `cat /dev/shm/note`)
		if entries, err := os.ReadDir(elsewhere); err != nil || len(entries) > 0 {
			t.Errorf("the link's target holds %v, %v", entries, err)
		}
		if mounts, err := os.ReadFile("/proc/self/mountinfo"); err != nil || strings.Contains(string(mounts), outside) {
			t.Errorf("the server's mounts: %s, %v", mounts, err)
		}
	})
}

func TestTheProgramIsFoundAsTheChildSeesIt(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Files)
	app, hidden := s.app("shop"), t.TempDir()
	must(t, os.WriteFile(hidden+"/true", []byte("#!/bin/sh\nexit 1\n"), 0o755))
	cmd := process.Command{Args: []string{"true"}, Dir: app.Write[0], Env: []string{"PATH=" + hidden + ":/usr/bin:/bin"}, Box: s.box(app)}
	must(t, s.guardian.Run(t.Context(), cmd))
	cmd.Args = []string{hidden + "/true"}
	if err := s.guardian.Run(t.Context(), cmd); fault.Reason(err) == "" {
		t.Errorf("got %v", err)
	}
}

func TestAnUnusableSpecIsRefused(t *testing.T) {
	s := newServer(t, t.TempDir())
	for _, spec := range []sandbox.Spec{
		{Read: []string{"relative"}},
		{Read: make([]string, sandbox.MaxPaths+1)},
		{Temp: "/tmp"},
		{Limits: sandbox.Limits{Memory: 1}},
		{Limits: sandbox.Limits{CPU: -1}},
		{Limits: sandbox.Limits{Processes: -1}},
	} {
		if _, err := s.Box(spec); fault.Reason(err) == "" {
			t.Errorf("%+v: got %v", spec, err)
		}
	}
}

func TestUsersAreDistinctAndOutlastARestart(t *testing.T) {
	s := newServer(t, t.TempDir())
	user := func(h *sandbox.Host, app string) sandbox.User {
		u, err := h.User(app)
		must(t, err)
		return u
	}
	shop, blog := user(s.Host, "shop"), user(s.Host, "blog")
	if !s.has(sandbox.SeparateUsers) {
		if want := (sandbox.User{UID: os.Geteuid(), GID: os.Getegid()}); shop != want {
			t.Errorf("got %v, want the server's %v", shop, want)
		}
		return
	}
	must(t, s.Forget("blog"))
	again := newServer(t, s.data).Host
	if fresh := user(again, "blog"); shop == blog || shop.UID < 1000 || user(again, "shop") != shop || fresh == blog || fresh == shop {
		t.Errorf("shop %v then %v, blog %v then %v", shop, user(again, "shop"), blog, fresh)
	}
	testenv.Write(t, s.data, map[string]string{"users": "{"})
	if _, err := sandbox.Open(sandbox.Config{State: s.data + "/users", Owner: s.data}); fault.Reason(err) != fault.Invalid {
		t.Errorf("a damaged record: got %v", err)
	}
}

func BenchmarkStart(b *testing.B) {
	s := newServer(b, b.TempDir())
	app := s.app("shop")
	app.Limits = sandbox.Limits{Memory: 64 << 20, CPU: 1, Processes: 64}
	for _, name := range []string{"unconfined", "confined"} {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				cmd := process.Command{Args: []string{"/bin/true"}, Dir: app.Write[0]}
				release := func() error { return nil }
				if name == "confined" {
					box, err := s.Box(app)
					must(b, err)
					cmd.Box, release = box, box.Close
				}
				tree, err := s.guardian.Start(cmd)
				times = append(times, time.Since(began))
				must(b, err)
				must(b, tree.Err())
				must(b, release())
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs/start")
		})
	}
}

func TestWithNoMountNamespaceAClosedDirectoryIsNamed(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.need(sandbox.Files, sandbox.SeparateUsers)
	app, closed := s.app("shop"), filepath.Dir(s.data)
	app.Read = nil
	sandbox.ForbidMounts(s.Host)
	must(t, os.Chmod(closed, 0o700))
	if _, err := s.Box(app); fault.Reason(err) != fault.Forbidden || !strings.Contains(err.Error(), "chmod o+x "+closed+",") {
		t.Fatalf("got %v", err)
	}
	for _, dir := range []string{closed, s.data, s.data + "/apps"} {
		must(t, os.Chmod(dir, 0o711))
	}
	testenv.Write(t, s.data, map[string]string{"token": "x"})
	s.allows(app, `echo >f`)
	s.refuses(app, `cat $DATA/token`)
}
