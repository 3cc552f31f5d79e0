package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"davit.dev/davit/internal/archive"
)

// Delta is what must be sent to turn a stored snapshot into a Tree.
type Delta struct {
	// Files counts the paths that are new, changed or deleted. It is 0 if nothing differs.
	Files int
	// Bytes is the size of the new and changed files, before compression.
	Bytes int64

	tree    *Tree
	changed []Entry
	deleted []string
}

// Delta returns the difference from base to t. With a nil base, that is all of t.
func (t *Tree) Delta(base Index) *Delta {
	d := &Delta{tree: t}
	same := map[string]bool{}
	for _, old := range base {
		e, ok := t.Index.find(old.Path)
		if !ok {
			d.deleted = append(d.deleted, old.Path)
		}
		same[old.Path] = ok && e.Mode == old.Mode && e.Hash == old.Hash
	}
	for _, e := range t.Index {
		if same[e.Path] {
			continue
		}
		d.changed = append(d.changed, e)
		if e.Mode != Link {
			d.Bytes += e.Size
		}
	}
	d.Files = len(d.changed) + len(d.deleted)
	return d
}

// Write writes the delta as a tar.zst for [Store.Put], and fails if a file is no longer as scanned.
// Unless it is nil, progress is told how many of d.Bytes have been read.
func (d *Delta) Write(w io.Writer, progress func(bytesDone int64)) error {
	out, err := archive.NewWriter(w)
	if err != nil {
		return err
	}
	for _, name := range d.deleted {
		if err := out.Add(archive.Entry{Path: name, Kind: archive.Deleted}, nil); err != nil {
			return err
		}
	}
	m := &meter{report: progress}
	for _, e := range d.changed {
		if err := d.write(out, e, m); err != nil {
			return err
		}
	}
	return out.Close()
}

func (d *Delta) write(out *archive.Writer, e Entry, m *meter) error {
	if e.Mode == Link {
		return out.Add(e.archived(), nil)
	}
	f, err := d.tree.content(e.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := sha256.New()
	if err := out.Add(e.archived(), io.TeeReader(f, io.MultiWriter(sum, m))); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != e.Hash {
		return fmt.Errorf("%q changed while it was read; try again", e.Path)
	}
	return nil
}

// meter reports how much has been written to it.
type meter struct {
	done   int64
	report func(int64)
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	if m.report != nil {
		m.report(m.done)
	}
	return len(p), nil
}
