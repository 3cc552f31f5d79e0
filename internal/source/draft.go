package source

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/flate"

	"davit.dev/davit/internal/archive"
	"davit.dev/davit/internal/fault"
)

const copyBuffer = 64 << 10

// draft is a snapshot that is being written.
type draft struct {
	file    *os.File
	zip     *zip.Writer
	buf     []byte
	layout  *archive.Layout
	entries map[string]Entry
	stored  map[string]bool // hashes of the contents in the zip

	base    *Snapshot // nil unless the draft is a delta
	deleted map[string]bool
}

// newDraft starts a snapshot in the directory scratch. The caller closes d.file.
func newDraft(scratch string, limits archive.Limits, base *Snapshot) (*draft, error) {
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(scratch, "draft"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	z := zip.NewWriter(file)
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	return &draft{
		file: file, zip: z, buf: make([]byte, copyBuffer), layout: archive.NewLayout(limits), base: base,
		entries: map[string]Entry{}, stored: map[string]bool{}, deleted: map[string]bool{},
	}, nil
}

// add takes one entry of an upload or a checkout.
func (d *draft) add(e archive.Entry, content io.Reader) error {
	if e.Kind == archive.Dir || never(e.Path) {
		return nil
	}
	if e.Kind == archive.Deleted {
		return d.delete(e.Path)
	}
	if err := d.layout.Add(e); err != nil {
		return err
	}
	entry := entryOf(e)
	switch {
	case e.Kind == archive.HardLink:
		entry = d.entries[e.Target]
		entry.Path = e.Path
	case e.Kind.Regular():
		w, err := d.zip.Create(filesPrefix + e.Path)
		if err != nil {
			return err
		}
		sum := sha256.New()
		if entry.Size, err = io.CopyBuffer(io.MultiWriter(w, sum), io.LimitReader(content, e.Size), d.buf); err != nil {
			return err
		}
		entry.Hash = hex.EncodeToString(sum.Sum(nil))
		d.stored[entry.Hash] = true
	}
	d.entries[e.Path] = entry
	return nil
}

func (d *draft) delete(name string) error {
	if d.base != nil {
		if _, ok := d.base.index.find(name); ok {
			d.deleted[name] = true
			return nil
		}
	}
	return fault.Errorf(fault.Invalid, "the upload deletes %q, which is not in the source that it builds on; upload the whole source", name)
}

// complete adds what remains of the base, checks the whole, and returns its index.
func (d *draft) complete() (Index, error) {
	index := make(Index, 0, len(d.entries))
	for _, e := range d.entries {
		index = append(index, e)
	}
	if d.base != nil {
		for _, e := range d.base.index {
			if _, replaced := d.entries[e.Path]; replaced || d.deleted[e.Path] {
				continue
			}
			if err := d.layout.Add(e.archived()); err != nil {
				return nil, err
			}
			index = append(index, e)
		}
	}
	if len(index) == 0 {
		return nil, fault.Errorf(fault.Invalid, "the source has no files; check the directory, and what .gitignore and .davitignore leave out")
	}
	index.sort()
	return index, d.layout.CheckLinks()
}

// seal copies unchanged files from the base, still compressed, and flushes the zip to the disk.
func (d *draft) seal(ctx context.Context, index Index) error {
	for _, e := range index {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Mode != Link && !d.stored[e.Hash] {
			if err := d.inherit(e); err != nil {
				return err
			}
		}
	}
	w, err := d.zip.Create(indexName)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(w).Encode(index); err != nil {
		return err
	}
	if err := d.zip.Close(); err != nil {
		return err
	}
	return d.file.Sync()
}

func (d *draft) inherit(e Entry) error {
	old := d.base.byHash[e.Hash]
	r, err := old.OpenRaw()
	if err != nil {
		return err
	}
	header := old.FileHeader
	header.Name = filesPrefix + e.Path
	w, err := d.zip.CreateRaw(&header)
	if err != nil {
		return err
	}
	d.stored[e.Hash] = true
	_, err = io.CopyBuffer(w, r, d.buf)
	return err
}
