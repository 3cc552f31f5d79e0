package toolchain_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/toolchain"
)

// mirror has the layout of Node's download site, with scripts for programs.
type mirror struct {
	*httptest.Server
	files             map[string]string
	indexes, archives atomic.Int32
}

func nodeName(version string) string {
	return "node-v" + version + "-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
}

// hideInstalled keeps a catalog from finding the machine's own Node.
func hideInstalled(t *testing.T) {
	t.Helper()
	for _, name := range []string{"PATH", "HOME", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "MISE_DATA_DIR", "ASDF_DATA_DIR", "XDG_DATA_HOME"} {
		t.Setenv(name, "")
	}
}

// withMirror returns a catalog on a machine with no Node, its directory and its mirror.
func withMirror(t *testing.T) (*toolchain.Catalog, string, *mirror) {
	t.Helper()
	hideInstalled(t)
	m := &mirror{files: map[string]string{}}
	entries := []string{`{"version": "v24.9.9", "files": ["src"], "lts": "Krypton"}`}
	for version, lts := range map[string]string{"25.1.0": "false", "24.2.0": `"Krypton"`, "22.11.0": `"Jod"`, "20.19.1": `"Iron"`} {
		entries = append(entries, fmt.Sprintf(`{"version": "v%s", "files": ["linux-x64", "linux-arm64", "osx-x64-tar", "osx-arm64-tar"], "lts": %s}`, version, lts))
		m.publish(t, version, version, "../lib/npm.js")
	}
	m.files["/dist/index.json"] = "[" + strings.Join(entries, ",") + "]"
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Ext(r.URL.Path) {
		case ".json":
			m.indexes.Add(1)
		case ".gz":
			m.archives.Add(1)
		}
		if content, ok := m.files[r.URL.Path]; ok {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(m.Close)
	dir := t.TempDir()
	c := toolchain.New(dir)
	c.NodeMirror = strings.Replace(m.URL, "//", "//user:hunter2@", 1) + "/dist/"
	return c, dir, m
}

// publish adds a release whose program reports a version, and whose bin/npm is a link to npm.
func (m *mirror) publish(t *testing.T, version, reports, npm string) {
	t.Helper()
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	name, script := nodeName(version), "#!/bin/sh\necho v"+reports+"\necho \"$0\"\n"
	err := archive.WriteHeader(&tar.Header{Name: name + "/bin/node", Mode: 0o700, Size: int64(len(script))})
	_, writeErr := io.WriteString(archive, script)
	if err := errors.Join(err, writeErr,
		archive.WriteHeader(&tar.Header{Name: name + "/bin/npm", Typeflag: tar.TypeSymlink, Linkname: npm}), archive.Close(), compressed.Close(),
	); err != nil {
		t.Fatal(err)
	}
	m.files["/dist/v"+version+"/"+name+".tar.gz"] = data.String()
	m.files["/dist/v"+version+"/SHASUMS256.txt"] = fmt.Sprintf("%064d  %s.tar.xz\n%x  %[2]s.tar.gz\n", 0, name, sha256.Sum256(data.Bytes()))
}

func exactly(version string) spec.Toolchain {
	return spec.Toolchain{Runtime: "node", Version: version, Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func wantMissing(t *testing.T, err error, says ...string) {
	t.Helper()
	if fault.Reason(err) != toolchain.Missing || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, want a missing toolchain and no password", err)
	}
	for _, want := range says {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q does not say %q", err, want)
		}
	}
}

func TestTheWholeRangeIsHonoured(t *testing.T) {
	c, _, m := withMirror(t)
	t.Setenv("PATH", installNode(t, t.TempDir(), "v25.0.0")+":"+installNode(t, t.TempDir(), "v22.1.0"))
	for versionRange, want := range map[string]string{
		"": "25.0.0", "22": "22.1.0", "20": "20.19.1", "lts >=24": "24.2.0", ">25.0.0": "25.1.0", "^20.19.0 || ^22.12.0": "20.19.1",
		"<25 >=22.2 || 25.1": "24.2.0",
	} {
		if got, err := c.Resolve(t.Context(), "node", versionRange); got != exactly(want) {
			t.Errorf("%q gives %+v (%v), want %s", versionRange, got, err, want)
		}
	}
	_, err := c.Resolve(t.Context(), "node", "^22.12.0")
	wantMissing(t, err, "^22.12.0", "22.1.0", "no such release")
	if m.indexes.Load() != 1 || m.archives.Load() != 0 {
		t.Errorf("fetched the index %d times and %d archives", m.indexes.Load(), m.archives.Load())
	}
}

func TestWithNoMirrorTheErrorSaysWhatToDo(t *testing.T) {
	c, dir, m := withMirror(t)
	t.Setenv("PATH", installNode(t, t.TempDir(), "v22.1.0"))
	m.Close()
	for _, address := range []string{c.NodeMirror, toolchain.MirrorOff} {
		c := toolchain.New(dir)
		c.NodeMirror = address
		_, err := c.Resolve(t.Context(), "node", "^20.19")
		wantMissing(t, err, "^20.19", "22.1.0", "--node-mirror")
		_, err = c.Locate(t.Context(), exactly("20.19.1"), nil)
		wantMissing(t, err, "20.19.1", "22.1.0", "--node-mirror")
	}
}

func TestAVersionIsDownloadedOnceAndAgainIfRemoved(t *testing.T) {
	c, dir, m := withMirror(t)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := c.Locate(t.Context(), exactly("20.19.1"), nil); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	_, installation := resolve(t, toolchain.New(dir), "node", "20")
	for _, name := range []string{filepath.Dir(installation.Root), installation.Root, filepath.Join(installation.Bin, "node")} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("%s is not for all to read (%v)", name, err)
		}
	}
	if err := os.Remove(filepath.Join(installation.Bin, "node")); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	if _, err := c.Locate(t.Context(), exactly("20.19.1"), &log); err != nil || m.archives.Load() != 2 {
		t.Fatalf("got %v after %d downloads, want 2", err, m.archives.Load())
	}
	if s := log.String(); !strings.Contains(s, "Downloading node 20.19.1") || !strings.Contains(s, "Received") || strings.Contains(s, "hunter2") {
		t.Errorf("the log is %q", s)
	}
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	c, dir, m := withMirror(t)
	m.files["/dist/v20.19.1/"+nodeName("20.19.1")+".tar.gz"] += "x"
	m.files["/dist/v22.11.0/SHASUMS256.txt"] = ""
	m.files["/dist/v25.1.0/SHASUMS256.txt"] = strings.Repeat(" ", 8<<20+1)
	m.publish(t, "1.0.0", "2.0.0", "node")
	m.publish(t, "3.0.0", "3.0.0", "../../../outside")
	for version, says := range map[string]string{
		"20.19.1": "does not match its checksum", "22.11.0": "does not list", "25.1.0": "limit of 8.0 MiB",
		"1.0.0": "really 2.0.0", "3.0.0": "leaves the root", "4.0.0": "404", "../x": "not the number",
	} {
		_, err := c.Locate(t.Context(), exactly(version), nil)
		wantMissing(t, err, says)
	}
	if left, err := os.ReadDir(filepath.Join(dir, "node")); len(left) > 0 || err != nil {
		t.Errorf("left %v (%v)", left, err)
	}
}

func TestRetainDeletesOnlyIdleDownloads(t *testing.T) {
	c, dir, _ := withMirror(t)
	installNode(t, filepath.Join(dir, "node", "by-hand"), "v18.0.0")
	interrupted := installNode(t, filepath.Join(dir, "node", ".scratch-25.1.0"), "v25.1.0")
	for _, versionRange := range []string{"18", "20", "22", "24"} {
		_, installation := resolve(t, c, "node", versionRange)
		if err := os.Chtimes(installation.Root, time.Time{}, time.Now().AddDate(0, 0, -8)); err != nil {
			t.Fatal(err)
		}
	}
	resolve(t, c, "node", "22")
	if err := c.Retain([]spec.Toolchain{exactly("24.2.0")}); err != nil {
		t.Fatal(err)
	}
	var left []string
	for _, found := range c.Installed(t.Context()) {
		if found.Runtime == "node" {
			left = append(left, found.Version)
		}
	}
	if _, err := os.Stat(interrupted); strings.Join(left, " ") != "24.2.0 22.11.0 18.0.0" || err == nil {
		t.Errorf("left %v, and of an interrupted download %v", left, err)
	}
}

func TestVersionManagersAreSearched(t *testing.T) {
	c, _, _ := withMirror(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	for i, prefix := range []string{
		".nvm/versions/node/v1", ".local/share/fnm/node-versions/v1/installation", ".volta/tools/image/node/1",
		".local/share/mise/installs/node/1", ".asdf/installs/nodejs/1",
	} {
		version := fmt.Sprintf("1.%d.0", i)
		bin := installNode(t, filepath.Join(home, prefix), version)
		if _, got := resolve(t, c, "node", version); got.Bin != bin {
			t.Errorf("got %+v, want %s", got, bin)
		}
	}
}

func TestAnInstallationThatAppsCannotReachIsPassedOver(t *testing.T) {
	c, _, m := withMirror(t)
	c.OtherUsers = true
	private := t.TempDir()
	t.Setenv("PATH", installNode(t, private, "v20.19.1"))
	if err := os.Chmod(private, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, got := resolve(t, c, "node", "20"); got.Root == private || m.archives.Load() != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestRootHoldsTheLibrariesButNotTheServersFiles(t *testing.T) {
	hideInstalled(t)
	for _, tt := range []struct{ prefix, root string }{
		{"conda/lib/node", "conda"}, {"brew/Cellar/node/1", "brew"}, {"home", "home/bin"}, {"local", "local/bin"},
	} {
		top := t.TempDir()
		testenv.Write(t, top, map[string]string{"conda/conda-meta/history": "", "local/share/davit/toolchains/.keep": ""})
		t.Setenv("HOME", filepath.Join(top, "home"))
		t.Setenv("PATH", installNode(t, filepath.Join(top, tt.prefix), "v1.0.0"))
		if _, got := resolve(t, toolchain.New(filepath.Join(top, "local/share/davit/toolchains")), "node", "1"); got.Root != filepath.Join(top, tt.root) {
			t.Errorf("the root of %s is %s, want %s", tt.prefix, got.Root, tt.root)
		}
	}
}
