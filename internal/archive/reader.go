package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"davit.dev/davit/internal/fault"
)

// maxReadWindow bounds the memory that a stream can ask of the decoder. zstd -19 uses 8 MiB.
const maxReadWindow = 32 << 20

// Read calls visit for each entry of a tar, tar.gz or tar.zst stream, then reads r to its end so
// that checksums are verified. Paths are clean; whether entries make a tree is for a [Layout] to say.
//
// A damaged stream, or one that expands past maxBytes, is a fault. A failure of r itself is not.
func Read(ctx context.Context, r io.Reader, maxBytes int64, visit func(e Entry, content io.Reader) error) error {
	in := &input{ctx: ctx, r: r, max: maxBytes}
	plain, err := decompress(bufio.NewReaderSize(in, copyBuffer))
	if err != nil {
		return in.explain(err)
	}
	defer plain.Close()

	out := &input{ctx: ctx, r: plain, max: maxBytes}
	entries := tar.NewReader(out)
	content := &content{entries, in}
	for {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, out)
			return in.explain(err)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // Clean has a better message for that
			return in.explain(err)
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		e, err := entryOf(h)
		if err != nil {
			return err
		}
		if err := visit(e, content); err != nil {
			return err
		}
	}
}

func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	magic, _ := r.Peek(4) // a failure here recurs at the next read
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxReadWindow))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	default:
		return io.NopCloser(r), nil
	}
}

func entryOf(h *tar.Header) (Entry, error) {
	name, err := Clean(h.Name)
	e := Entry{Path: name, Kind: Special}
	switch {
	case h.PAXRecords[deletedRecord] != "":
		e.Kind = Deleted
	case h.Typeflag == tar.TypeDir:
		e.Kind = Dir
	case h.Typeflag == tar.TypeReg, h.Typeflag == tar.TypeGNUSparse:
		e.Kind, e.Size = regularKind(h.FileInfo().Mode()), h.Size
	case h.Typeflag == tar.TypeSymlink:
		e.Kind, e.Target = Link, h.Linkname
	case h.Typeflag == tar.TypeLink:
		e.Kind, e.Target = HardLink, path.Clean(h.Linkname)
	}
	return e, err
}

// input is a stream that ends with its context or at a limit, and remembers why it failed.
type input struct {
	ctx       context.Context
	r         io.Reader
	read, max int64
	err       error
}

func (in *input) Read(p []byte) (int, error) {
	if in.err == nil {
		in.err = in.ctx.Err()
	}
	if in.err != nil {
		return 0, in.err
	}
	n, err := in.r.Read(p)
	if in.read += int64(n); in.read > in.max {
		n, err = 0, fault.Errorf(fault.TooLarge, "the archive expands past the limit of %s; leave some files out", inBytes(in.max))
	}
	if !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

// explain tells a stream that failed to arrive from one that arrived damaged.
func (in *input) explain(err error) error {
	switch {
	case err == nil || fault.Reason(err) != "":
		return err
	case in.err != nil:
		return fmt.Errorf("read the archive: %w", in.err)
	case in.ctx.Err() != nil:
		return in.ctx.Err()
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.Errorf(fault.TooLarge, "the archive needs a zstd window past the limit of %s; compress it without --long or --ultra", inBytes(maxReadWindow))
	default:
		return fault.Errorf(fault.Invalid, "the archive is damaged or of an unknown format (%w); send a whole tar, tar.gz or tar.zst", err)
	}
}

// content reads the current entry.
type content struct {
	entries *tar.Reader
	in      *input
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.entries.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, c.in.explain(err)
}
