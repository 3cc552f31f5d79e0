package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/dustin/go-humanize"

	"davit.dev/davit/internal/archive"
)

// Limits on one download. A release of Node is about 60 MB, or 200 MB in 5,000 files unpacked.
const (
	downloadTimeout  = 10 * time.Minute
	maxArchiveBytes  = 256 << 20
	maxUnpackedBytes = 1 << 30
	maxUnpackedFiles = 50_000
)

// download installs a version of Node in the catalog's directory, whole or not at all.
func (c *Catalog) download(ctx context.Context, version string, log io.Writer) (probe, error) {
	m, err := c.mirror()
	if err != nil {
		return probe{}, err
	}
	if _, err := semver.StrictNewVersion(version); err != nil {
		return probe{}, errors.New("that is not the number of a release")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	release, err := c.claim(ctx, version)
	if err != nil {
		return probe{}, err
	}
	defer release()

	rt, dir := runtimes()[node], c.downloadDir(version)
	program := filepath.Join(dir, "bin", node)
	if p, err := c.probe(ctx, rt, program); err == nil || ctx.Err() != nil {
		return p, err // Whoever had the claim before has downloaded it.
	}
	scratch, err := c.makeScratch(version)
	if err != nil {
		return probe{}, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // Retain removes what is left.

	fmt.Fprintf(log, "==> Downloading node %s from %s\n", version, m)
	unpacked, err := m.fetch(ctx, version, scratch, log)
	if err != nil {
		return probe{}, err
	}
	switch p, err := ask(ctx, rt, filepath.Join(unpacked, "bin", node)); {
	case err != nil:
		return probe{}, fmt.Errorf("the build from %s does not run on this machine: %w", m, err)
	case p.version.String() != version:
		return probe{}, fmt.Errorf("the build from %s is really %s", m, p.version)
	}
	// The files reach the disk before the name that says they are whole.
	syscall.Sync()
	if err := errors.Join(os.RemoveAll(dir), os.Rename(unpacked, dir)); err != nil {
		return probe{}, err
	}
	return c.probe(ctx, rt, program)
}

// fetch downloads, verifies and unpacks a release in scratch, and returns its directory.
func (m mirror) fetch(ctx context.Context, version, scratch string, log io.Writer) (string, error) {
	top := "node-v" + version + "-" + nodePlatform()
	name := top + ".tar.gz"
	want, err := m.checksum(ctx, version, name)
	if err != nil {
		return "", err
	}
	f, err := os.Create(filepath.Join(scratch, name))
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	if err := m.get(ctx, "v"+version+"/"+name, maxArchiveBytes, func(size int64) io.Writer {
		return io.MultiWriter(f, sum, &progress{log: log, size: size})
	}); err != nil {
		return "", err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return "", fmt.Errorf("%s from %s does not match its checksum in SHASUMS256.txt", name, m)
	}
	fmt.Fprintf(log, "Verified %s against SHASUMS256.txt\n", name)

	into := filepath.Join(scratch, "unpacked")
	if err := unpack(ctx, io.NewSectionReader(f, 0, maxArchiveBytes), into); err != nil {
		return "", fmt.Errorf("unpacking %s failed: %w", name, err)
	}
	return filepath.Join(into, top), nil
}

func (m mirror) checksum(ctx context.Context, version, name string) (string, error) {
	sums, err := m.list(ctx, "v"+version+"/SHASUMS256.txt")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(sums)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == name {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("SHASUMS256.txt of %s does not list %s", m, name)
}

func unpack(ctx context.Context, r io.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	unpacker := archive.NewUnpacker(root, archive.Limits{Files: maxUnpackedFiles, Bytes: maxUnpackedBytes})
	defer unpacker.Close()
	if err := unpacker.Unpack(ctx, r); err != nil {
		return err
	}
	return unpacker.Finish()
}

// progress logs a line for each step of a download.
type progress struct {
	log        io.Writer
	done, size int64
}

func (p *progress) Write(data []byte) (int, error) {
	const step = 10 << 20
	before := p.done
	if p.done += int64(len(data)); p.done/step > before/step || p.done == p.size {
		line := humanize.IBytes(uint64(p.done))
		if p.size > 0 {
			line += " of " + humanize.IBytes(uint64(p.size))
		}
		fmt.Fprintln(p.log, "Received", line)
	}
	return len(data), nil
}
