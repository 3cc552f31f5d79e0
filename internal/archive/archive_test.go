package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"davit.dev/davit/internal/archive"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/testenv"
)

var small = archive.Limits{Files: 8, Bytes: 4096}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, reason, text string) {
	t.Helper()
	if fault.Reason(err) != reason || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (%q), want a %s fault with %q", err, fault.Reason(err), reason, text)
	}
}

func openRoot(t *testing.T, dir string) *os.Root {
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

func file(name string, size int64) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeReg, Size: size, Mode: 0o600}
}

func link(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func hardLink(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}
}

func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, h := range headers {
		must(t, w.WriteHeader(&h))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
		must(t, err)
	}
	must(t, w.Close())
	return buf.Bytes()
}

func pack(t *testing.T, dir string, paths ...string) ([]byte, error) {
	var buf bytes.Buffer
	p := archive.NewPacker(openRoot(t, dir), small)
	if err := p.Pack(t.Context(), &buf, paths); err != nil {
		return nil, err
	}
	return buf.Bytes(), p.Finish()
}

func unpack(t *testing.T, dir string, r io.Reader) error {
	u := archive.NewUnpacker(openRoot(t, dir), small)
	defer u.Close()
	if err := u.Unpack(t.Context(), r); err != nil {
		return err
	}
	return u.Finish()
}

// describe maps each path under dir to its mode and content, or its target.
func describe(t *testing.T, dir string) map[string]string {
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		must(t, err)
		info, err := d.Info()
		must(t, err)
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			got[name] = "-> " + target
		} else if name != "." {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			got[name] = strings.TrimSpace(info.Mode().String() + " " + string(data))
		}
		return nil
	}))
	return got
}

func TestRoundTripKeepsLinksAndOnlyTheExecutableBit(t *testing.T) {
	src := testenv.Tree(t, map[string]string{"bin/run": "#!", "é/data": "d"})
	must(t, os.Chmod(filepath.Join(src, "bin/run"), 0o700|fs.ModeSetuid))
	must(t, os.Mkdir(filepath.Join(src, "empty"), 0o700))
	must(t, os.Symlink("../é/data", filepath.Join(src, "bin/relative")))
	must(t, os.Symlink(filepath.Join(src, "é"), filepath.Join(src, "bin/absolute")))
	must(t, os.Symlink("missing", filepath.Join(src, "dangling")))
	data, err := pack(t, src, ".")
	must(t, err)

	dst := t.TempDir()
	defer syscall.Umask(syscall.Umask(0o077))
	must(t, unpack(t, dst, bytes.NewReader(data)))
	want := map[string]string{
		"bin": "drwxr-xr-x", "bin/run": "-rwxr-xr-x #!", "bin/relative": "-> ../é/data", "bin/absolute": "-> ../é",
		"é": "drwxr-xr-x", "é/data": "-rw-r--r-- d", "empty": "drwxr-xr-x", "dangling": "-> missing",
	}
	if got := describe(t, dst); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEqualTreesPackToEqualBytes(t *testing.T) {
	files := map[string]string{"a/1": "1", "a/2": "2", "b": "3"}
	one, two := testenv.Tree(t, files), testenv.Tree(t, files)
	must(t, os.Chtimes(filepath.Join(two, "b"), time.Time{}, time.Unix(1e9, 0)))
	must(t, os.Chmod(filepath.Join(two, "b"), 0o600))
	first, err := pack(t, one, "a", "b")
	must(t, err)
	second, err := pack(t, two, "b", "a/2", "./a/", "b")
	must(t, err)
	if !bytes.Equal(first, second) {
		t.Error("the archives differ")
	}
}

func TestPackRefusesWhatUnpackWould(t *testing.T) {
	outside := testenv.Tree(t, map[string]string{"secret": "s"})
	dir := testenv.Tree(t, map[string]string{"big": strings.Repeat("x", 5000)})
	must(t, os.Symlink(outside, filepath.Join(dir, "out")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for name, reason := range map[string]string{
		"out": fault.Invalid, "out/secret": fault.Invalid, "../x": fault.Invalid, "pipe": fault.Invalid,
		"pipe/x": fault.Invalid, "missing": fault.Invalid, "big": fault.TooLarge,
	} {
		_, err := pack(t, dir, name)
		wantFault(t, err, reason, name)
	}
}

type badArchive struct {
	name, reason, text string
	headers            []tar.Header
}

func badArchives() []badArchive {
	bad := func(name, reason, text string, headers ...tar.Header) badArchive {
		return badArchive{name, reason, text, headers}
	}
	return []badArchive{
		bad("parent", fault.Invalid, `"../x" leaves`, file("../x", 1)),
		bad("absolute", fault.Invalid, `"/x" leaves`, file("/x", 1)),
		bad("link out", fault.Invalid, `link "a/l"`, link("a/l", "../../x")),
		bad("absolute link", fault.Invalid, `link "l"`, link("l", "/x")),
		bad("chain", fault.Invalid, `link "out"`, link("out", "a/up/.."), link("a/up", "..")),
		bad("chain by case", fault.Invalid, `link "out"`, link("a/up", ".."), link("out", "a/UP/..")),
		bad("loop", fault.Invalid, "loop", link("a", "b"), link("b", "a")),
		bad("through a link", fault.Invalid, `"l/x" is inside "l"`, link("l", ".."), file("l/x", 1)),
		bad("hard link out", fault.Invalid, `hard link "h"`, hardLink("h", "../x")),
		bad("hard link to a link", fault.Invalid, `hard link "h"`, link("a/l", ".."), hardLink("h", "a/l")),
		bad("device", fault.Invalid, `"null" is a device`, tar.Header{Name: "null", Typeflag: tar.TypeChar}),
		bad("twice", fault.Invalid, `"a" appears twice`, file("a", 1), link("a", "b")),
		bad("root as a file", fault.Invalid, `"." appears twice`, file(".", 1)),
		bad("not text", fault.Invalid, "UTF-8", file("\xff", 1)),
		bad("long name", fault.TooLarge, "255", file(strings.Repeat("n", 256), 1)),
		bad("bytes", fault.TooLarge, `"a/b" with 4.9 KiB`, file("c", 1), file("a/b/1", 2500), file("a/b/2", 2500)),
		bad("bytes by hard links", fault.TooLarge, "4.0 KiB", file("a", 2500), hardLink("b", "a")),
		bad("directories", fault.TooLarge, "limit of 8", file(strings.Repeat("d/", 9)+"f", 1)),
	}
}

func TestUnpackRefusesAndNamesTheEntry(t *testing.T) {
	for _, c := range badArchives() {
		t.Run(c.name, func(t *testing.T) {
			wantFault(t, unpack(t, t.TempDir(), bytes.NewReader(tarOf(t, c.headers...))), c.reason, c.text)
		})
	}
}

func TestUnpackReplacesLinksThatAreInTheWay(t *testing.T) {
	outside, dir := testenv.Tree(t, map[string]string{"f": "kept"}), t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(dir, "d")))
	must(t, os.Symlink(filepath.Join(outside, "f"), filepath.Join(dir, "f")))
	must(t, unpack(t, dir, bytes.NewReader(tarOf(t, file("d/f", 1), file("f", 2), hardLink("h", "./f")))))
	want := map[string]string{"d": "drwxr-xr-x", "d/f": "-rw-r--r-- x", "f": "-rw-r--r-- xx", "h": "-rw-r--r-- xx"}
	if got := describe(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := describe(t, outside)["f"]; !strings.HasSuffix(got, "kept") {
		t.Errorf("the file outside is now %q", got)
	}
}

func TestDamageIsAFaultButAFailedTransferIsNot(t *testing.T) {
	data := tarOf(t, file("a", 2000))[:1000]
	wantFault(t, unpack(t, t.TempDir(), bytes.NewReader(data)), fault.Invalid, "damaged")

	cut := errors.New("connection reset")
	err := unpack(t, t.TempDir(), io.MultiReader(bytes.NewReader(data), iotest.ErrReader(cut)))
	if !errors.Is(err, cut) || fault.Reason(err) != "" {
		t.Errorf("got %v, want the reader's own error", err)
	}
}

func TestDecompressionIsBounded(t *testing.T) {
	var zeros bytes.Buffer
	z := gzip.NewWriter(&zeros)
	_, err := z.Write(make([]byte, 4<<20))
	must(t, errors.Join(err, z.Close()))
	wantFault(t, unpack(t, t.TempDir(), &zeros), fault.TooLarge, "expands")

	frameWith128MiBWindow := "\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00"
	wantFault(t, unpack(t, t.TempDir(), strings.NewReader(frameWith128MiBWindow)), fault.TooLarge, "window")
}

func FuzzUnpack(f *testing.F) {
	for _, c := range badArchives() {
		f.Add(tarOf(f, c.headers...))
	}
	f.Add(tarOf(f, file("a/f", 3), link("a/up", ".."), link("l", "a/up/a/f"), hardLink("h", "a/f")))
	f.Fuzz(func(t *testing.T, data []byte) {
		parent, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		dir := filepath.Join(parent, "root")
		must(t, os.Mkdir(dir, 0o755))
		if err := unpack(t, dir, bytes.NewReader(data)); err != nil && fault.Reason(err) == "" {
			t.Errorf("bad input is not a fault: %v", err)
		}
		for name := range describe(t, parent) {
			end, err := filepath.EvalSymlinks(filepath.Join(parent, name))
			if err == nil && !strings.HasPrefix(end+"/", dir+"/") {
				t.Errorf("%s leads to %s", name, end)
			}
		}
	})
}
