package artifact_test

import (
	"os"
	"path/filepath"
	"testing"

	"davit.dev/davit/internal/artifact"
	"davit.dev/davit/internal/testenv"
)

func TestUnchangedDependenciesAreSharedAndChangedOnesAreNot(t *testing.T) {
	s, src := newServer(t), testenv.Tree(t, files)
	s.Shared = filepath.Join(t.TempDir(), "shared")
	const library = "node_modules/library/index.js"
	must(t, os.Symlink("library", filepath.Join(src, "node_modules/alias")))

	deploy := func(changes map[string]string, want string) (file os.FileInfo, downloads int) {
		t.Helper()
		testenv.Write(t, src, changes)
		digest, err := s.push(t, src, config)
		must(t, err)
		dir := filepath.Join(t.TempDir(), "artifact")
		s.downloads.Store(0)
		_, err = s.Unpack(t.Context(), digest, dir)
		must(t, err)
		name := filepath.Join(artifact.Root(dir), "node_modules/alias/index.js")
		if got, _ := os.ReadFile(name); string(got) != want {
			t.Errorf("the library holds %q, want %q", got, want)
		}
		file, err = os.Stat(name)
		must(t, err)
		return file, int(s.downloads.Load())
	}
	first, _ := deploy(map[string]string{library: "old"}, "old")
	second, downloads := deploy(map[string]string{"server.js": "v2"}, "old")
	if !os.SameFile(first, second) || downloads != 2 || second.Mode()&0o222 != 0 {
		t.Errorf("after a change of code: %d downloads, mode %v, same file: %t", downloads, second.Mode(), os.SameFile(first, second))
	}
	testenv.Eventually(t, "the clock that stamps files has moved on", func() bool {
		testenv.Write(t, src, map[string]string{library: "new"})
		info, err := os.Stat(filepath.Join(src, library))
		return err == nil && info.ModTime().After(first.ModTime())
	})
	deploy(nil, "new")
}

func TestAnArtifactFromBeforeARestartOfTheMachineIsUnpackedAgain(t *testing.T) {
	s, dir := newServer(t), t.TempDir()
	digest, err := s.push(t, testenv.Tree(t, files), config)
	must(t, err)
	testenv.Write(t, dir, map[string]string{"root/server.js": "", "record.json": `{"boot": "another", "digest": "` + digest + `"}`})
	_, err = s.Unpack(t.Context(), digest, dir)
	must(t, err)
	if got, _ := os.ReadFile(filepath.Join(artifact.Root(dir), "server.js")); string(got) != "v1" {
		t.Errorf("server.js holds %q", got)
	}
}
