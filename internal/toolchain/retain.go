package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/api/spec"
)

const (
	// keepUnused is how long a download that nothing needs is kept after its last use.
	keepUnused = 7 * 24 * time.Hour
	// maxDownloads bounds the versions of Node that are kept at once.
	maxDownloads = 50
)

// The names of the catalog's own directories, before the version. Any other is the administrator's.
const (
	downloadPrefix = "download-"
	scratchPrefix  = ".scratch-"
)

func (c *Catalog) downloadDir(version string) string {
	return filepath.Join(c.dir(node), downloadPrefix+version)
}

func (c *Catalog) scratchDir(version string) string {
	return filepath.Join(c.dir(node), scratchPrefix+version)
}

// makeScratch returns an empty private directory for the holder of a version's claim to download in.
func (c *Catalog) makeScratch(version string) (string, error) {
	parent, scratch := c.dir(node), c.scratchDir(version)
	if len(within(parent, "")) >= maxDownloads {
		return "", fmt.Errorf("%s holds the limit of %d versions", parent, maxDownloads)
	}
	return scratch, errors.Join(os.MkdirAll(parent, 0o755), os.Chmod(parent, 0o755), os.RemoveAll(scratch), os.Mkdir(scratch, 0o700))
}

// markUsed records a use in the time of a download's directory. The caller holds c.mu, so that
// Retain sees the use or has already taken the directory away.
func (c *Catalog) markUsed(t spec.Toolchain) {
	if t.Runtime == node && c.cacheDir != "" {
		_ = os.Chtimes(c.downloadDir(t.Version), time.Time{}, time.Now()) // It need not be a download.
	}
}

// Retain deletes the downloads that are not in keep and were not used in the last week, and what
// interrupted downloads left.
func (c *Catalog) Retain(keep []spec.Toolchain) error {
	entries, err := os.ReadDir(c.dir(node))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		version, ours := strings.CutPrefix(e.Name(), downloadPrefix)
		if !ours {
			version, ours = strings.CutPrefix(e.Name(), scratchPrefix)
		}
		if ours {
			needed := slices.Contains(keep, spec.Toolchain{Runtime: node, Version: version, Platform: platform})
			err = errors.Join(err, c.prune(version, needed))
		}
	}
	return err
}

func (c *Catalog) prune(version string, needed bool) error {
	release, _ := c.tryClaim(version)
	if release == nil {
		return nil
	}
	defer release()
	dir, scratch := c.downloadDir(version), c.scratchDir(version)
	if err := os.RemoveAll(scratch); err != nil || needed {
		return err
	}
	// Renamed first, a half-deleted installation is never found.
	var err error
	c.mu.Lock()
	if info, statErr := os.Stat(dir); statErr == nil && time.Since(info.ModTime()) > keepUnused {
		err = os.Rename(dir, scratch)
	}
	c.mu.Unlock()
	return errors.Join(err, os.RemoveAll(scratch))
}

// claim waits for the sole right to change a version's directories.
func (c *Catalog) claim(ctx context.Context, version string) (release func(), err error) {
	for {
		release, released := c.tryClaim(version)
		if release != nil {
			return release, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryClaim returns the function that ends the claim, or else a channel that is closed when
// another's has ended.
func (c *Catalog) tryClaim(version string) (release func(), released <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done, ok := c.busy[version]; ok {
		return nil, done
	}
	done := make(chan struct{})
	c.busy[version] = done
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.busy, version)
		close(done)
	}, nil
}
