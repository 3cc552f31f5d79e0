package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"davit.dev/davit/internal/cli/console"
	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
)

// upload sends what the server lacks of tree, and returns the source's digest.
func upload(ctx context.Context, c *client.Client, app string, tree *source.Tree, progress *console.Progress) (string, error) {
	base, err := c.SourceIndex(ctx, app)
	if err != nil {
		return "", err
	}
	digest, baseDigest := tree.Index.Digest(), base.Digest()
	if digest == baseDigest {
		progress.Note("no file has changed, so there is nothing to upload")
		return digest, nil
	}
	progress.Stage("Uploading")
	if len(base) > 0 {
		// The server may have dropped the base since it was listed, and then needs everything.
		if digest, err := sendDelta(ctx, c, app, baseDigest, tree.Delta(base), progress); fault.Reason(err) != fault.NotFound {
			return digest, err
		}
	}
	return sendDelta(ctx, c, app, "", tree.Delta(nil), progress)
}

// sendDelta packs and sends at once, so that a large source takes neither memory nor disk.
func sendDelta(ctx context.Context, c *client.Client, app, base string, delta *source.Delta, progress *console.Progress) (string, error) {
	files, size := english.Plural(delta.Files, "file", ""), humanize.IBytes(uint64(delta.Bytes))
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := delta.Write(w, func(done int64) {
			progress.Detail(fmt.Sprintf("%s, %s of %s", files, humanize.IBytes(uint64(done)), size))
		})
		w.CloseWithError(err)
		packed <- err
	}()
	stored, err := c.Upload(ctx, app, base, r)
	r.CloseWithError(io.ErrClosedPipe)

	// A closed pipe only echoes the request's failure. Any other error is its cause.
	if err := <-packed; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return "", err
	}
	if err != nil {
		return "", err
	}
	progress.Detail(files + ", " + size)
	return stored.Digest, nil
}
