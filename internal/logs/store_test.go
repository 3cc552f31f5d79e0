package logs_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/logs"
	"davit.dev/davit/internal/testenv"
)

func TestLinesKeepTheirTimeAndSourceAcrossARestart(t *testing.T) {
	dir, before := t.TempDir(), time.Now().Round(0)
	write(t, open(t, logs.NewStore(dir), "a/run"), "one\ttwo\n")
	var got []logs.Line
	must(t, logs.NewStore(dir).Read(t.Context(), "a/run", logs.Options{}, func(lines []logs.Line) error {
		got = append(got, lines...)
		return nil
	}))
	if len(got) != 1 || got[0].Text != "one\ttwo" || got[0].Source != "web" || got[0].Time.Before(before) || got[0].Time.After(time.Now()) {
		t.Errorf("got %+v", got)
	}
}

func TestDamagedLinesAreSkipped(t *testing.T) {
	const prefix = "2026-01-02T03:04:05Z\tweb\t"
	s := logs.NewStore(testenv.Tree(t, map[string]string{
		"run.old": prefix + "a\n" + strings.Repeat("\x00", 200<<10) + "\n" + prefix + "b\n" + prefix + "torn",
		"run.log": prefix + "c\n" + prefix + strings.Repeat("torn", 3000),
	}))
	expect(t, read(t, s, "run", 0), "a", "b", "c")
	write(t, open(t, s, "run"), "d\n")
	expect(t, read(t, s, "run", 0), "a", "b", "c", "d")
	expect(t, read(t, s, "run", 3), "b", "c", "d")
}

func TestLogIsBoundedAndKeepsItsNewestLines(t *testing.T) {
	dir := t.TempDir()
	w := open(t, logs.NewStore(dir), "run")
	all := numbered(0, 3*perSegment+perSegment/2)
	write(t, w, strings.Join(all, "\n"))
	must(t, w.Close())

	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		if len(files) != 2 || info.Size() > logs.SegmentSize {
			t.Errorf("%s, one of %d files, has %d bytes", file.Name(), len(files), info.Size())
		}
	}
	s := logs.NewStore(dir)
	kept := read(t, s, "run", 0)
	expect(t, kept, all[len(all)-max(len(kept), perSegment):]...)
	for _, tail := range []int{1, 100, perSegment, len(kept) - 1, len(kept), len(all)} {
		expect(t, read(t, s, "run", tail), kept[max(0, len(kept)-tail):]...)
	}
}

func TestFullDiskLosesLinesButNotTheWriter(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/full")
	}
	dir := t.TempDir()
	must(t, os.Symlink("/dev/full", filepath.Join(dir, "run.log")))
	s := logs.NewStore(dir)
	w := open(t, s, "run")
	write(t, w, "a\n")
	write(t, w, "b\n")
	expect(t, w.Tail(5), "a", "b")

	must(t, os.Remove(filepath.Join(dir, "run.log")))
	write(t, w, "c\n")
	expect(t, read(t, s, "run", 0), "the disk was full or failing, so lines are missing here: 2", "c")
}

func TestIdleLogHoldsNoFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	dir := t.TempDir()
	s := logs.NewStore(dir)
	w := open(t, s, "run")
	write(t, w, "a")
	must(t, w.Close())
	expect(t, read(t, s, "run", 1), "a")
	fds, err := filepath.Glob("/proc/self/fd/*")
	must(t, err)
	for _, fd := range fds {
		if file, _ := os.Readlink(fd); strings.HasPrefix(file, dir) {
			t.Errorf("%s is still open", file)
		}
	}
}

func TestNamesAndRemove(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	s := logs.NewStore(dir)
	names := func(dir string) []string {
		names, err := s.Names(dir)
		must(t, err)
		return names
	}
	expect(t, names(""))
	stale := open(t, s, "ns/a/run")
	for _, name := range []string{"ns/a/run", "ns/a/build/1", "ns/a/build/2", "ns/ab/run"} {
		write(t, open(t, s, name), name+"\n")
	}
	expect(t, names("ns/a"), "ns/a/build/1", "ns/a/build/2", "ns/a/run")

	must(t, s.Remove("ns/a/build/1"))
	expect(t, names("ns/a/build"), "ns/a/build/2")
	must(t, s.Remove("ns/a"))
	must(t, s.Remove("ns/a"))
	write(t, stale, "last words\n")
	expect(t, names(""), "ns/ab/run")
	expect(t, read(t, s, "ns/a/run", 0))
	expect(t, read(t, s, "ns/ab/run", 0), "ns/ab/run")

	must(t, s.Remove("ns/ab/run"))
	if left, err := os.ReadDir(dir); len(left) != 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	s := logs.NewStore(filepath.Join(t.TempDir(), "logs"))
	for _, name := range []string{"", ".", "../a", "a/../b", "a//b", "a.log/b", "a\x00", strings.Repeat("a", 255), strings.Repeat("a/", 300) + "a"} {
		_, err := s.Writer(name, "", nil)
		for _, err := range []error{err, s.Remove(name), s.Read(t.Context(), name, logs.Options{}, nil)} {
			if fault.Reason(err) != fault.Invalid {
				t.Errorf("%.20q: got %v", name, err)
			}
		}
	}
	if _, err := s.Writer("run", "two\nlines", nil); fault.Reason(err) != fault.Invalid {
		t.Errorf("a source of two lines: got %v", err)
	}
}
