package static_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/static"
	"davit.dev/davit/internal/testenv"
)

// output prepares a new workspace and returns all that would be added to its artifact.
func output(t *testing.T, content files, cache string) (all string) {
	t.Helper()
	workspace := testenv.Tree(t, content)
	paths, err := prepare(t, workspace, "dist", cache)
	must(t, err)
	for _, name := range paths {
		data, err := os.ReadFile(filepath.Join(workspace, name))
		must(t, err)
		all += name + string(data)
	}
	return all
}

func TestCacheChangesNothingAndKeepsOneBuild(t *testing.T) {
	content := files{"dist/a.js": script, "dist/twin.js": script, "dist/b.css": script + "b", "dist/c.png": script + "c"}
	cache := filepath.Join(t.TempDir(), "not", "there")
	cached := func() []string {
		names, err := filepath.Glob(cache + "/*")
		must(t, err)
		return names
	}
	first := output(t, content, cache)
	names := cached()
	if len(names) != 4 {
		t.Fatalf("want two forms of two contents, got %q", names)
	}
	old := time.Unix(1e9, 0)
	must(t, errors.Join(os.Chtimes(names[0], old, old), os.Truncate(names[1], 40), os.Truncate(names[2], 0)))

	content[".davit-static/index.json/planted"] = "by the build"
	equal(t, "same output", output(t, content, cache) == first, true)
	info, err := os.Stat(names[0])
	must(t, err)
	equal(t, "a whole form was reused", info.ModTime().Equal(old), true)

	output(t, files{"dist/a.js": script}, cache)
	equal(t, "forms kept", len(cached()), 2)
}

func TestLinksAreFollowedInsideTheWorkspaceOnly(t *testing.T) {
	outside := testenv.Tree(t, files{"a.txt": "outside"})
	workspace := testenv.Tree(t, files{"built/a.txt": "inside", "site/b.txt": "plain"})
	for name, target := range map[string]string{
		"site/dir": "../built", "site/file.txt": "../built/a.txt", "site/absolute": filepath.Join(workspace, "built"),
		"site/loop": ".", "site/self": "self", "site/dangling": "nothing", "site/out": outside, ".davit-static": outside,
	} {
		must(t, os.Symlink(target, filepath.Join(workspace, name)))
	}
	must(t, syscall.Mkfifo(filepath.Join(workspace, "site/pipe.txt"), 0o644))
	_, err := prepare(t, workspace, "site", t.TempDir())
	must(t, err)
	entries, err := os.ReadDir(outside)
	must(t, err)
	equal(t, "files outside", len(entries), 1)

	// An artifact has this link in relative form.
	absolute := filepath.Join(workspace, "site/absolute")
	must(t, errors.Join(os.Remove(absolute), os.Symlink("../built", absolute)))
	site := &static.Site{Root: workspace, Dir: "site"}
	expect(t, site.Serve, map[string]string{
		"/dir/a.txt": "200 inside", "/file.txt": "200 inside", "/absolute/a.txt": "200 inside", "/b.txt": "200 plain",
		"/loop/b.txt": toApp, "/out/a.txt": toApp, "/pipe.txt": toApp, "/../built/a.txt": toApp,
	})

	plain := filepath.Join(workspace, "site/b.txt")
	must(t, errors.Join(os.Remove(plain), syscall.Mkfifo(plain, 0o644)))
	expect(t, site.Serve, map[string]string{"/b.txt": toApp})
}

func TestPrepareRefuses(t *testing.T) {
	workspace := testenv.Tree(t, files{"pipe/a.txt": "", "huge/a.bin": ""})
	must(t, syscall.Mkfifo(filepath.Join(workspace, "pipe/_redirects"), 0o644))
	must(t, os.Truncate(filepath.Join(workspace, "huge/a.bin"), 9<<30))
	for dir, want := range map[string]string{"pipe": fault.Invalid, "huge": fault.TooLarge} {
		_, err := prepare(t, workspace, dir, t.TempDir())
		equal(t, dir, fault.Reason(err), want)
	}
}

func TestPrepareStopsWhenCancelled(t *testing.T) {
	root, err := os.OpenRoot(testenv.Tree(t, files{"a.js": script}))
	must(t, err)
	defer root.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = static.Prepare(ctx, root, ".", t.TempDir())
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}
