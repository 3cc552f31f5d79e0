package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"davit.dev/davit/internal/archive"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/testenv"
)

func newStore(t *testing.T) source.Store {
	return source.Store{Dir: filepath.Join(t.TempDir(), "sources")}
}

func open(t *testing.T, s source.Store, digest string) *source.Snapshot {
	t.Helper()
	sn, err := s.Open(digest)
	must(t, err)
	t.Cleanup(func() { must(t, sn.Close()) })
	return sn
}

// upload sends a tree as a client does, as a delta from the latest snapshot.
func upload(t *testing.T, s source.Store, tree *source.Tree) (string, *source.Delta) {
	t.Helper()
	latest, err := s.Latest()
	must(t, err)
	base := ""
	if latest != nil {
		base = latest.Digest()
	}
	var buf bytes.Buffer
	var done int64
	delta := tree.Delta(latest)
	must(t, delta.Write(&buf, func(n int64) { done = n }))
	digest, err := s.Put(t.Context(), &buf, base)
	must(t, err)
	if digest != tree.Index.Digest() || done != delta.Bytes {
		t.Fatalf("stored %s for %s, and reported %d of %d bytes", digest, tree.Index.Digest(), done, delta.Bytes)
	}
	return digest, delta
}

// tarOf makes a tar of files that hold their own names. "a -> b" is a link and "a = b" a hard link.
func tarOf(t *testing.T, entries ...string) *bytes.Buffer {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, entry := range entries {
		h := &tar.Header{Name: entry, Size: int64(len(entry)), Mode: 0o644}
		if f := strings.Fields(entry); len(f) == 3 {
			h = &tar.Header{Name: f[0], Linkname: f[2], Typeflag: map[string]byte{"->": tar.TypeSymlink, "=": tar.TypeLink}[f[1]]}
		}
		must(t, w.WriteHeader(h))
		_, err := io.WriteString(w, entry[:h.Size])
		must(t, err)
	}
	must(t, w.Close())
	return &buf
}

func TestChainsOfDeltasReproduceTheTree(t *testing.T) {
	s, dir := newStore(t), testenv.Tree(t, map[string]string{"keep": "0"})
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		for range random.IntN(4) {
			// Few names and contents, so that files and directories swap places and contents repeat.
			name := []string{"a", "a/b", "a/c", "a.txt", "d/e"}[random.IntN(5)]
			full := filepath.Join(dir, name)
			if info, err := os.Lstat(filepath.Dir(full)); err == nil && !info.IsDir() {
				must(t, os.Remove(filepath.Dir(full)))
			}
			must(t, errors.Join(os.MkdirAll(filepath.Dir(full), 0o755), os.RemoveAll(full)))
			switch kind := random.IntN(4); kind {
			case 0, 1:
				must(t, os.WriteFile(full, fmt.Append(nil, random.IntN(3)), []fs.FileMode{0o600, 0o700}[kind]))
			case 2:
				must(t, os.Symlink("keep", full))
			}
		}
		tree := scan(t, dir)
		digest, _ := upload(t, s, tree)
		root, err := os.OpenRoot(t.TempDir())
		must(t, err)
		must(t, errors.Join(open(t, s, digest).Extract(t.Context(), root), root.Close()))
		if got := scan(t, root.Name()).Index; !slices.Equal(got, tree.Index) {
			t.Fatalf("extracted %v, want %v", got, tree.Index)
		}
	}
}

func TestDeltaHoldsOnlyChanges(t *testing.T) {
	s, dir := newStore(t), testenv.Tree(t, map[string]string{"same": "same", "changed": "1", "gone": "1"})
	upload(t, s, scan(t, dir))
	testenv.Write(t, dir, map[string]string{"changed": "22"})
	must(t, os.Remove(filepath.Join(dir, "gone")))
	tree := scan(t, dir)
	if _, d := upload(t, s, tree); d.Files != 2 || d.Bytes != 2 {
		t.Errorf("sent %d files, %d bytes", d.Files, d.Bytes)
	}
	if _, d := upload(t, s, tree); d.Files != 0 {
		t.Errorf("sent %d files of an unchanged tree", d.Files)
	}
	testenv.Write(t, dir, map[string]string{"changed": "33"})
	wantFault(t, tree.Delta(nil).Write(io.Discard, nil), "", `"changed" changed`)
}

func TestPutTakesWhatTarMakes(t *testing.T) {
	var compressed bytes.Buffer
	z := gzip.NewWriter(&compressed)
	_, err := io.Copy(z, tarOf(t, "./src/a", "./copy = ./src/a", "./lib -> src", "./davit.yaml", "./.git/HEAD", "./src/.env.local", "./node_modules/x -> /x"))
	must(t, errors.Join(err, z.Close()))
	s := newStore(t)
	digest, err := s.Put(t.Context(), &compressed, "")
	must(t, err)

	sn := open(t, s, digest)
	if got := paths(sn.Index()); got != "copy davit.yaml lib src/a" {
		t.Errorf("stored %q", got)
	}
	for _, name := range []string{"copy", "lib/a"} {
		if got, err := fs.ReadFile(sn, name); string(got) != "./src/a" {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	must(t, fstest.TestFS(sn, "src/a", "copy"))

	root, err := os.OpenRoot(testenv.Tree(t, map[string]string{"copy/old": "", "cache": ""}))
	must(t, err)
	must(t, errors.Join(sn.Extract(t.Context(), root, "davit.yaml"), root.Close()))
	if got := paths(scan(t, root.Name()).Index); got != "cache copy lib src/a" {
		t.Errorf("extracted %q", got)
	}
}

func TestPutRefusesAndLeavesNothing(t *testing.T) {
	s := newStore(t)
	s.Limits = archive.Limits{Files: 3, Bytes: 30}
	base, err := s.Put(t.Context(), tarOf(t, "d/f", "l -> d/x/.", "d/up -> .."), "")
	must(t, err)
	for _, c := range []struct {
		upload             io.Reader
		base, reason, text string
	}{
		{tarOf(t, "../x"), "", fault.Invalid, `"../x"`},
		{tarOf(t, "l -> ../x"), "", fault.Invalid, `"l"`},
		{tarOf(t, "l -> d/up/.."), base, fault.Invalid, "leaves the root"},
		{tarOf(t, ".env"), "", fault.Invalid, "no files"},
		{strings.NewReader(""), "", fault.Invalid, "no files"},
		{strings.NewReader("PK\x03\x04"), "", fault.Invalid, "tar.gz"},
		{tarOf(t, "a", "m/1", "m/2", "m/3"), "", fault.TooLarge, `"m" with 3`},
		{tarOf(t, "one-more"), base, fault.TooLarge, "limit of 3"},
		{tarOf(t, "big/twenty-bytes-long", "big/twenty-bytes-too"), "", fault.TooLarge, `"big" with`},
		{tarOf(t, "a"), "sha256:" + strings.Repeat("0", 64), fault.NotFound, "not on this server"},
		{tarOf(t, "a"), "sha256:../x", fault.Invalid, "digest"},
	} {
		_, err := s.Put(t.Context(), c.upload, c.base)
		wantFault(t, err, c.reason, c.text)
	}
	if left, _ := os.ReadDir(s.Dir); len(left) != 1 {
		t.Errorf("the store holds %v", left)
	}
}

func TestDamagedSnapshotIsReplacedByTheNextUpload(t *testing.T) {
	s, tree := newStore(t), scan(t, testenv.Tree(t, map[string]string{"a": "a"}))
	digest, _ := upload(t, s, tree)
	stored, _ := filepath.Glob(filepath.Join(s.Dir, "*"))
	must(t, os.Truncate(stored[0], 20))
	_, err := s.Open(digest)
	wantFault(t, err, fault.NotFound, "damaged")
	upload(t, s, tree)
	open(t, s, digest)
}

func TestRetainSparesTheKeptAndTheNewest(t *testing.T) {
	s := newStore(t)
	must(t, s.Retain(nil, time.Now()))
	var digests []string
	for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1} {
		digest, err := s.Put(t.Context(), tarOf(t, fmt.Sprint(n)), "")
		must(t, err)
		digests = append(digests, digest)
	}
	testenv.Write(t, s.Dir, map[string]string{"partial-1/draft": "from a killed process"})
	remaining := func(now time.Time) (left []int) {
		must(t, s.Retain(digests[:1], now))
		for n, digest := range digests[:11] {
			if sn, err := s.Open(digest); err == nil && sn.Close() == nil {
				left = append(left, n)
			}
		}
		return left
	}
	if got := remaining(time.Now()); !slices.Equal(got, []int{0, 1, 4, 5, 6, 7, 8, 9, 10}) {
		t.Errorf("at once, %v remain", got)
	}
	if got := remaining(time.Now().Add(11 * time.Minute)); !slices.Equal(got, []int{0}) {
		t.Errorf("later, %v remain", got)
	}
	if left, _ := os.ReadDir(s.Dir); len(left) != 1 {
		t.Errorf("the store holds %v", left)
	}
}

func TestRetainSparesAnUploadInProgress(t *testing.T) {
	s, data := newStore(t), tarOf(t, "a")
	r, w := io.Pipe()
	var client sync.WaitGroup
	defer client.Wait()
	client.Go(func() {
		_, first := w.Write(data.Next(10))
		retain := s.Retain(nil, time.Now().Add(time.Hour))
		_, rest := w.Write(data.Bytes())
		w.CloseWithError(errors.Join(first, retain, rest))
	})
	digest, err := s.Put(t.Context(), r, "")
	must(t, errors.Join(err, r.Close()))
	open(t, s, digest)
}
