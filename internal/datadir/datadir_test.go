package datadir_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/datadir"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lock(t *testing.T, d datadir.Dir) (unlock func()) {
	t.Helper()
	unlock, err := d.Lock()
	must(t, err)
	t.Cleanup(unlock)
	return unlock
}

func TestFindPrefersTheFlagThenTheEnvironment(t *testing.T) {
	t.Chdir("/")
	t.Setenv("HOME", "/home/u")
	for _, c := range []struct{ flag, env, xdg, want string }{
		{"flag", "/env", "/xdg", "/flag"},
		{"", "/env", "/xdg", "/env"},
		{"", "", "/xdg", "/xdg/davit"},
		{"", "", "relative", "/home/u/.local/share/davit"},
	} {
		t.Setenv("DAVIT_DATA", c.env)
		t.Setenv("XDG_DATA_HOME", c.xdg)
		if c.env == "" && os.Geteuid() == 0 {
			c.want = "/var/lib/davit"
		}
		if got, err := datadir.Find(c.flag); err != nil || string(got) != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestOneServerAtATimeAndItsSecretsLast(t *testing.T) {
	d := datadir.Dir(filepath.Join(t.TempDir(), "new", "data"))
	secrets := func() [2]string {
		token, err := d.AdminToken()
		must(t, err)
		key, err := d.HashKey()
		must(t, err)
		return [2]string{token, key}
	}
	unlock := lock(t, d)
	first := secrets()
	if _, err := d.Lock(); fault.Reason(err) != fault.Conflict {
		t.Errorf("a second lock: %v", err)
	}
	unlock()
	if lock(t, d); secrets() != first || first[0] == first[1] {
		t.Error("the secrets changed, or are the same")
	}
}

func TestADirectoryThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"format", "2\n", "upgrade Davit"},
		{"format", "", "does not hold a format version"},
		{"format", "0", "does not hold a format version"},
		{"apps/mine.txt", "x", "not a Davit data directory"},
		{"kubeconfig", "x", "not a Davit data directory"},
	} {
		dir := testenv.Tree(t, map[string]string{c.file: c.content})
		if _, err := datadir.Dir(dir).Lock(); fault.Reason(err) != fault.Invalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
		if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
			t.Errorf("%+v: the directory now has %v, %v", c, entries, err)
		}
	}
}

func TestOnlyALiveServerIsFound(t *testing.T) {
	d := datadir.Dir(testenv.Tree(t, map[string]string{"notes.txt": "not in the way"}))
	wantNone := func(when string) {
		if _, _, err := d.Server(); fault.Reason(err) != "NoServer" {
			t.Errorf("%s: got %v", when, err)
		}
	}
	wantNone("before a start")
	unlock := lock(t, d)
	token, err := d.AdminToken()
	must(t, err)
	must(t, d.Announce("http://127.0.0.1:8081", nil))
	if url, got, err := d.Server(); err != nil || url != "http://127.0.0.1:8081" || got != token {
		t.Errorf("got %s, %v", url, err)
	}
	unlock()
	wantNone("after a kill")
	lock(t, d)
	wantNone("while the next server starts")
}

func TestARewrittenKubeconfigIsPrivateAgain(t *testing.T) {
	d := datadir.Dir(t.TempDir())
	lock(t, d)
	must(t, d.Announce("", nil))
	must(t, os.Chmod(d.Kubeconfig(), 0o644))
	must(t, d.Announce("", nil))
	info, err := os.Stat(d.Kubeconfig())
	if must(t, err); info.Mode() != 0o600 {
		t.Errorf("its mode is %s", info.Mode())
	}
}
