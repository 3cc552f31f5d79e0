// Package archive packs trees of files as tar.zst streams, and unpacks streams that anyone may have written.
//
// A tree is directories, files, and links that stay inside it. Of a file's attributes only the
// executable bit is kept, so that equal trees pack to equal bytes.
package archive

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"davit.dev/davit/internal/fault"
)

// Limits on one path or link target, which every supported system can hold.
const (
	MaxPathBytes = 1023
	MaxNameBytes = 255
	MaxDepth     = 128
)

// Kind is what an entry is.
type Kind uint8

// The kinds of entry. A [Layout] refuses Special and Deleted.
const (
	Dir Kind = iota
	File
	Executable
	Link
	HardLink // a second name for an earlier file
	Special  // a device, pipe or socket
	Deleted  // says that an earlier version of the tree had this path
)

// Regular reports whether entries of this kind have content.
func (k Kind) Regular() bool { return k == File || k == Executable }

// Mode returns the type and permissions that entries of this kind are given.
func (k Kind) Mode() fs.FileMode {
	switch k {
	case Dir:
		return fs.ModeDir | 0o755
	case Executable:
		return 0o755
	case Link:
		return fs.ModeSymlink | 0o777
	default:
		return 0o644
	}
}

// Entry is one member of a tree.
type Entry struct {
	// Path is clean, slash-separated and relative to the root, which is ".".
	Path string
	Kind Kind
	// Size is the length of a regular file's content.
	Size int64
	// Target is relative to the entry's directory for a Link, and to the root for a HardLink.
	Target string
}

func regularKind(mode fs.FileMode) Kind {
	if mode&0o100 != 0 {
		return Executable
	}
	return File
}

// Clean returns name in the form of [Entry.Path], or a fault if no tree may hold it.
func Clean(name string) (string, error) {
	if path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return "", fault.Errorf(fault.Invalid, "the path %.200q leaves the root; use a relative path without \"..\"", name)
	}
	name = path.Clean(name)
	return name, checkText(name, name)
}

// checkText checks the path of an entry, or its target.
func checkText(entry, text string) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fault.Errorf(fault.Invalid, "the name or target of %.200q is not UTF-8 text; rename it", entry)
	}
	names := strings.Split(text, "/")
	tooLong := func(name string) bool { return len(name) > MaxNameBytes }
	if len(text) > MaxPathBytes || len(names) > MaxDepth || slices.ContainsFunc(names, tooLong) {
		return fault.Errorf(fault.TooLarge,
			"the name or target of %.200q is past the limit of %d bytes, %d levels, or %d bytes for each level; shorten it",
			entry, MaxPathBytes, MaxDepth, MaxNameBytes)
	}
	return nil
}
