package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Walk calls visit for name and all that is under it, parents first and in order of name.
// It follows no link. visit may return [fs.SkipDir] to pass over the entry's children.
// dir is the directory that holds the entry, for [Open].
//
// A link with an absolute target inside root is reported with a relative one, which still
// works once the tree has moved.
func Walk(root *os.Root, name string, visit func(e Entry, dir *os.Root) error) error {
	base, err := filepath.Abs(root.Name())
	if err != nil {
		return err
	}
	parent, err := openDir(root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	info, err := parent.Lstat(path.Base(name))
	if err != nil {
		return err
	}
	return walker{base, visit}.walk(parent, name, info)
}

type walker struct {
	base  string
	visit func(Entry, *os.Root) error
}

func (w walker) walk(parent *os.Root, name string, info fs.FileInfo) error {
	e := Entry{Path: name, Kind: Special}
	switch mode := info.Mode(); {
	case mode.IsDir():
		e.Kind = Dir
	case mode.IsRegular():
		e.Kind, e.Size = regularKind(mode), info.Size()
	case mode&fs.ModeSymlink != 0:
		target, err := parent.Readlink(path.Base(name))
		if err != nil {
			return err
		}
		e.Kind, e.Target = Link, w.relative(name, target)
	}
	switch err := w.visit(e, parent); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil || e.Kind != Dir:
		return err
	}

	dir, children, err := list(parent, path.Base(name))
	if err != nil {
		return fmt.Errorf("list %q: %w", name, err)
	}
	defer dir.Close()
	for _, child := range children {
		if err := w.walk(dir, path.Join(name, child.Name()), child); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) relative(link, target string) string {
	if inside, err := filepath.Rel(w.base, target); err == nil && filepath.IsLocal(inside) {
		if rel, err := filepath.Rel(path.Dir(link), inside); err == nil {
			return rel
		}
	}
	return target
}

func list(parent *os.Root, name string) (*os.Root, []fs.FileInfo, error) {
	dir, err := openDir(parent, name)
	if err != nil {
		return nil, nil, err
	}
	f, err := dir.Open(".")
	if err != nil {
		return nil, nil, errors.Join(err, dir.Close())
	}
	defer f.Close()
	children, err := f.Readdir(0)
	if err != nil {
		return nil, nil, errors.Join(err, dir.Close())
	}
	slices.SortFunc(children, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return dir, children, nil
}

// openDir fails at once, where OpenRoot alone could block, if a pipe has taken the directory's place.
func openDir(parent *os.Root, name string) (*os.Root, error) {
	return parent.OpenRoot(name + "/.")
}

// Open opens a regular file to read. It does not block if a pipe has taken the file's place.
func Open(dir *os.Root, name string) (*os.File, error) {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%q is not a regular file", name)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
