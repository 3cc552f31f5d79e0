// Package source turns a directory, an upload or a git repository into a snapshot:
// an immutable tree of files, named by the digest of its [Index].
package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/internal/archive"
)

// Limits on one source.
const (
	MaxBytes = 1 << 30
	MaxFiles = 100_000
)

// Mode is the class of an entry.
type Mode string

// The classes of entry. Directories are implied by the paths under them.
const (
	File       Mode = "file"
	Executable Mode = "executable"
	Link       Mode = "link"
)

// Entry describes a file or a link. The content of a link is its target.
type Entry struct {
	Path string `json:"path"`
	Mode Mode   `json:"mode"`
	Size int64  `json:"size"`
	// Hash is the SHA-256 of the content, in hexadecimal.
	Hash   string `json:"hash"`
	Target string `json:"target,omitempty"`
}

// Index lists a source's files and links, sorted by path.
type Index []Entry

// Digest names the source: it is the same exactly when paths, modes and contents are.
func (ix Index) Digest() string {
	sum := sha256.New()
	for _, e := range ix {
		fmt.Fprintf(sum, "%s\x00%s\x00%d\x00%s\x00", e.Path, e.Mode, e.Size, e.Hash)
	}
	return digestPrefix + hex.EncodeToString(sum.Sum(nil))
}

// Without returns a copy of the index that lacks path, and all that is under it.
func (ix Index) Without(path string) Index {
	under := path + "/"
	return slices.DeleteFunc(slices.Clone(ix), func(e Entry) bool {
		return e.Path == path || strings.HasPrefix(e.Path, under)
	})
}

func (ix Index) sort() {
	slices.SortFunc(ix, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
}

func (ix Index) find(path string) (Entry, bool) {
	i, ok := slices.BinarySearchFunc(ix, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
	if !ok {
		return Entry{}, false
	}
	return ix[i], true
}

// entryOf describes a link in full, and a regular file but for its hash.
func entryOf(e archive.Entry) Entry {
	switch e.Kind {
	case archive.Link:
		sum := sha256.Sum256([]byte(e.Target))
		return Entry{Path: e.Path, Mode: Link, Size: int64(len(e.Target)), Hash: hex.EncodeToString(sum[:]), Target: e.Target}
	case archive.Executable:
		return Entry{Path: e.Path, Mode: Executable, Size: e.Size}
	default:
		return Entry{Path: e.Path, Mode: File, Size: e.Size}
	}
}

func (e Entry) archived() archive.Entry {
	kind := archive.File
	switch e.Mode {
	case Link:
		kind = archive.Link
	case Executable:
		kind = archive.Executable
	}
	return archive.Entry{Path: e.Path, Kind: kind, Size: e.Size, Target: e.Target}
}
