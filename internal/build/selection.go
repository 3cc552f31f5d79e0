package build

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// maxPaths bounds the files, links and packages that are picked out for one layer.
const maxPaths = 500_000

// A selection is a set of a workspace's paths. A directory stands for all that is in it.
type selection map[string]bool

func (s selection) add(names ...string) {
	for _, name := range names {
		s[name] = true
	}
}

// covers reports whether name, or a directory above it, is selected.
func (s selection) covers(name string) bool {
	for dir := range framework.Upward(name) {
		if s[dir] {
			return true
		}
	}
	return false
}

// paths returns the sorted paths, without those that another one covers.
func (s selection) paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return s.covers(path.Dir(name)) })
}

// addTree selects a file or the content of a directory, except what the patterns match.
func (s selection) addTree(ctx context.Context, ws workspace, name string, omit []string) error {
	top, links, err := ws.resolve(name)
	if err != nil {
		return err
	}
	s.add(links...)
	// A directory inside is selected for itself only until it proves to hold something.
	return fs.WalkDir(ws.root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if len(s) > maxPaths {
			return tooManyPaths()
		}
		if name != top {
			delete(s, path.Dir(name))
		}
		switch {
		case name != top && omits(omit, strings.TrimPrefix(name, top+"/")):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink, entry.IsDir() && name != top:
			s.add(name)
		}
		return context.Cause(ctx)
	})
}

func omits(patterns []string, name string) bool {
	return path.Base(name) != ".well-known" &&
		slices.ContainsFunc(patterns, func(p string) bool { return doublestar.MatchUnvalidated(p, name) })
}

func tooManyPaths() error {
	return fault.Errorf(fault.TooLarge, "the app has more than the limit of %d files; leave some out with .davitignore, or bundle them", maxPaths)
}
