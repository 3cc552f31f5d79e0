package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/appfile"
	"davit.dev/davit/internal/sandbox"
	"davit.dev/davit/internal/source"
)

// The parts of an app's directory that its builds use. All of them can be deleted between builds.
const (
	workDir     = "work"
	cacheDir    = "cache"
	buildTmpDir = "tmp"
	// compressedDir is the server's own, and remembers the compressed forms of static files.
	compressedDir = "compressed"
	// rebuildFile holds the App's rebuild field as it was when the caches were last emptied.
	rebuildFile = "rebuild"
)

// checkOut leaves in the workspace the source, and of the last build only what matches kept. It
// leaves out davit.yaml, which is not among a build's inputs.
func (a *app) checkOut(ctx context.Context, snapshot *source.Snapshot, inputs v1.BuildInputs, kept []string, user sandbox.User) (*os.Root, error) {
	if last, _ := os.ReadFile(a.path(rebuildFile)); string(last) != inputs.Rebuild {
		if err := a.dropCaches(); err != nil {
			return nil, err
		}
		if err := os.WriteFile(a.path(rebuildFile), []byte(inputs.Rebuild), 0o600); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(removeAll(a.path(buildTmpDir)), makeOwned(user, a.path(workDir), a.path(cacheDir), a.path(buildTmpDir))); err != nil {
		return nil, err
	}
	workspace, err := os.OpenRoot(a.path(workDir))
	if err != nil {
		return nil, err
	}
	spared, err := clean(workspace, kept)
	if err == nil {
		err = snapshot.Extract(ctx, workspace, path.Join(inputs.Dir, appfile.Name))
	}
	if err == nil {
		// What was spared is the user's already, unless the source has files inside it.
		spared = slices.DeleteFunc(spared, func(name string) bool {
			_, err := fs.Stat(snapshot, name)
			return err == nil
		})
		err = give(workspace, user, spared)
	}
	if err != nil {
		workspace.Close()
		return nil, err
	}
	return workspace, nil
}

// clean deletes all under root but what matches a pattern, and returns those paths.
func clean(root *os.Root, patterns []string) (spared []string, err error) {
	var dirs []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case slices.ContainsFunc(patterns, func(p string) bool { return p == name || doublestar.MatchUnvalidated(p, name) }):
			if spared = append(spared, name); entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			dirs = append(dirs, name)
			return root.Chmod(name, 0o755)
		}
		return root.Remove(name)
	})
	for _, dir := range slices.Backward(dirs) {
		if removeErr := root.Remove(dir); !errors.Is(removeErr, syscall.ENOTEMPTY) {
			err = errors.Join(err, removeErr)
		}
	}
	return spared, err
}
