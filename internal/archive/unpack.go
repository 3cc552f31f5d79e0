package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Unpacker writes one tree from one or more archives, which share its limits.
// Directories and executables get mode 0755 and other files 0644, whatever the umask.
// What is already at an entry's path is replaced, never written through.
type Unpacker struct {
	root   *os.Root
	layout *Layout
	buf    []byte
	// open is the chain of directories down to the last entry, whose neighbours usually come next.
	open []openLevel
}

type openLevel struct {
	name string
	dir  *os.Root
}

// NewUnpacker returns an Unpacker that writes under root. The caller must close it.
func NewUnpacker(root *os.Root, limits Limits) *Unpacker {
	return &Unpacker{root: root, layout: NewLayout(limits), buf: make([]byte, copyBuffer)}
}

// Unpack writes the entries of one archive, and reads r to its end.
func (u *Unpacker) Unpack(ctx context.Context, r io.Reader) error {
	return Read(ctx, r, u.layout.limits.streamBytes(), u.Add)
}

// UnpackEach is [Unpacker.Unpack] that calls each with every entry and where it was written.
func (u *Unpacker) UnpackEach(ctx context.Context, r io.Reader, each func(e Entry, written string) error) error {
	return Read(ctx, r, u.layout.limits.streamBytes(), func(e Entry, content io.Reader) error {
		if err := u.Add(e, content); err != nil {
			return err
		}
		return each(e, filepath.Join(u.root.Name(), e.Path))
	})
}

// AddLinked is [Unpacker.Add] that makes a regular file as another name for the one at existing.
// Nothing else may be writing under the root.
func (u *Unpacker) AddLinked(e Entry, existing string) error {
	if !e.Kind.Regular() {
		return u.Add(e, nil)
	}
	if err := u.layout.Add(e); err != nil {
		return err
	}
	if _, err := u.enter(path.Dir(e.Path)); err != nil {
		return err
	}
	return os.Link(existing, filepath.Join(u.root.Name(), e.Path))
}

// Add writes one entry. Links wait for [Unpacker.Finish], so that a bad one never reaches the disk.
func (u *Unpacker) Add(e Entry, content io.Reader) error {
	if err := u.layout.Add(e); err != nil || e.Kind == Link {
		return err
	}
	return u.write(e, content)
}

// Finish checks the links and makes them.
func (u *Unpacker) Finish() error {
	if err := u.layout.CheckLinks(); err != nil {
		return err
	}
	for _, link := range u.layout.links {
		if err := u.write(link.entry(), nil); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the Unpacker's directories, but not its root.
func (u *Unpacker) Close() { u.leave(0) }

func (u *Unpacker) write(e Entry, content io.Reader) error {
	err := u.create(e, content)
	if errors.Is(err, fs.ErrExist) {
		if err = u.root.RemoveAll(e.Path); err == nil {
			err = u.create(e, content)
		}
	}
	if err != nil {
		return fmt.Errorf("unpack %q: %w", e.Path, err)
	}
	return nil
}

func (u *Unpacker) create(e Entry, content io.Reader) error {
	if e.Kind == Dir {
		_, err := u.enter(e.Path)
		return err
	}
	dir, err := u.enter(path.Dir(e.Path))
	if err != nil {
		return err
	}
	switch e.Kind {
	case Link:
		return dir.Symlink(e.Target, path.Base(e.Path))
	case HardLink:
		return u.root.Link(e.Target, e.Path)
	}
	f, err := dir.OpenFile(path.Base(e.Path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Kind.Mode())
	if err != nil {
		return err
	}
	// Hiding the file's ReadFrom makes the copy use our buffer, not a new one for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, u.buf)
	return errors.Join(err, f.Chmod(e.Kind.Mode()), f.Close())
}

// enter returns the directory at a path, making it and its parents as needed.
func (u *Unpacker) enter(name string) (*os.Root, error) {
	dir := u.root
	if name == "." {
		return dir, nil
	}
	names := strings.Split(name, "/")
	for i, name := range names {
		if i >= len(u.open) || u.open[i].name != name {
			u.leave(i)
			child, err := makeDir(dir, name)
			if err != nil {
				return nil, err
			}
			u.open = append(u.open, openLevel{name, child})
		}
		dir = u.open[i].dir
	}
	u.leave(len(names))
	return dir, nil
}

func (u *Unpacker) leave(depth int) {
	for _, level := range u.open[depth:] {
		level.dir.Close()
	}
	u.open = u.open[:depth]
}

func makeDir(parent *os.Root, name string) (*os.Root, error) {
	if info, err := parent.Lstat(name); err == nil {
		if info.IsDir() {
			return openDir(parent, name)
		}
		if err := parent.Remove(name); err != nil {
			return nil, err
		}
	}
	if err := parent.Mkdir(name, Dir.Mode().Perm()); err != nil {
		return nil, err
	}
	// Through a descriptor, the mode cannot land on a link that has taken the directory's place.
	f, err := parent.Open(name + "/.")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.Chmod(Dir.Mode().Perm()), f.Close()); err != nil {
		return nil, err
	}
	return openDir(parent, name)
}
