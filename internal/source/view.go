package source

import (
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"

	"davit.dev/davit/internal/archive"
)

// view is a source as a file system, in which links are followed.
type view struct {
	layout *archive.Layout
	// content opens a regular file by a path that has no links in it.
	content func(name string) (io.ReadCloser, error)
}

// Open implements [fs.FS].
func (v view) Open(name string) (fs.File, error) {
	e, err := v.resolve("open", name)
	if err != nil {
		return nil, err
	}
	if e.Kind == archive.Dir {
		return &openDir{info: infoOf(name, e), rest: v.list(e.Path)}, nil
	}
	content, err := v.content(e.Path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return openFile{content, infoOf(name, e)}, nil
}

// Stat implements [fs.StatFS].
func (v view) Stat(name string) (fs.FileInfo, error) {
	e, err := v.resolve("stat", name)
	if err != nil {
		return nil, err
	}
	return infoOf(name, e), nil
}

// ReadDir implements [fs.ReadDirFS].
func (v view) ReadDir(name string) ([]fs.DirEntry, error) {
	e, err := v.resolve("readdir", name)
	if err != nil {
		return nil, err
	}
	if e.Kind != archive.Dir {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.ENOTDIR}
	}
	return v.list(e.Path), nil
}

// Lstat implements [fs.ReadLinkFS].
func (v view) Lstat(name string) (fs.FileInfo, error) {
	if link, ok := v.link(name); ok {
		return infoOf(name, link), nil
	}
	return v.Stat(name)
}

// ReadLink implements [fs.ReadLinkFS].
func (v view) ReadLink(name string) (string, error) {
	if link, ok := v.link(name); ok {
		return link.Target, nil
	}
	return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
}

func (v view) link(name string) (archive.Entry, bool) {
	dir, ok := v.layout.Resolve(path.Dir(name))
	if !ok || !fs.ValidPath(name) {
		return archive.Entry{}, false
	}
	e, ok := v.layout.Lookup(path.Join(dir.Path, path.Base(name)))
	return e, ok && e.Kind == archive.Link
}

func (v view) resolve(op, name string) (archive.Entry, error) {
	if !fs.ValidPath(name) {
		return archive.Entry{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	e, ok := v.layout.Resolve(name)
	if !ok {
		return e, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return e, nil
}

func (v view) list(dir string) []fs.DirEntry {
	var entries []fs.DirEntry
	for _, e := range v.layout.List(dir) {
		entries = append(entries, fs.FileInfoToDirEntry(infoOf(e.Path, e)))
	}
	return entries
}

type info struct {
	name string
	size int64
	mode fs.FileMode
}

func infoOf(name string, e archive.Entry) info { return info{path.Base(name), e.Size, e.Kind.Mode()} }

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

type openFile struct {
	io.ReadCloser
	info info
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type openDir struct {
	info info
	rest []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.name, Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	entries := d.rest[:n:n]
	d.rest = d.rest[n:]
	return entries, nil
}
