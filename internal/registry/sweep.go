package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"
)

const (
	// sweepDelay gathers the calls to Retain of a burst of deploys into one sweep.
	sweepDelay = 15 * time.Second
	// Sweeps that nobody asked for find what killed servers and abandoned pushes left.
	firstSweep    = 5 * time.Minute
	sweepInterval = time.Hour
)

// Run sweeps soon after Retain has removed something, and now and then besides, until ctx ends.
// A sweep that fails is logged and tried again.
func (r *Registry) Run(ctx context.Context) error {
	tick := time.NewTicker(sweepDelay)
	defer tick.Stop()
	due := time.Now().Add(firstSweep)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		if !r.sweepWanted.Swap(false) && time.Now().Before(due) {
			continue
		}
		due = time.Now().Add(sweepInterval)
		report, err := r.Sweep(ctx)
		for _, blob := range report.Missing {
			slog.WarnContext(ctx, "a blob is missing from the registry; deploy its app with --rebuild", "blob", blob)
		}
		if err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "cannot sweep the registry", "error", err)
		}
		slog.DebugContext(ctx, "swept the registry", "deleted", report.Deleted)
	}
}

// Report is what a sweep did and found.
type Report struct {
	// Deleted counts blobs, manifests among them.
	Deleted int
	// Missing lists, as REPOSITORY@DIGEST, the blobs that a manifest needs and the registry lacks.
	Missing []string
}

// Sweep deletes abandoned uploads and the blobs that no manifest needs, while pushes and pulls go on.
// If it cannot read every manifest, it deletes nothing.
func (r *Registry) Sweep(ctx context.Context) (Report, error) {
	r.sweeping.Lock()
	defer r.sweeping.Unlock()
	r.mu.Lock()
	began := time.Now()
	r.holds.forget(began)
	r.mu.Unlock()

	var report Report
	repos, err := r.disk.repositoriesUnder(".")
	if err != nil {
		return report, fmt.Errorf("nothing was deleted, as the repositories cannot be listed: %w", err)
	}
	neededBy := map[string]map[digest.Digest]bool{}
	needed := map[digest.Digest]bool{}
	for _, repo := range repos {
		if neededBy[repo], err = r.mark(ctx, repo); err != nil {
			return report, fmt.Errorf("nothing was deleted, as what %s needs is unknown: %w", repo, err)
		}
		for d := range neededBy[repo] {
			needed[d] = true
			if _, err := os.Stat(filepath.Join(r.disk.blobDir(d), "data")); errors.Is(err, fs.ErrNotExist) {
				report.Missing = append(report.Missing, repo+"@"+string(d))
			}
		}
	}

	for _, repo := range repos {
		r.mu.Lock()
		err = errors.Join(err, r.prune(repo, neededBy[repo], began))
		r.mu.Unlock()
	}
	deleted, deleteErr := r.deleteBlobs(ctx, needed, began)
	report.Deleted = deleted
	return report, errors.Join(err, deleteErr)
}

// mark returns a repository's manifests and all that they refer to.
func (r *Registry) mark(ctx context.Context, repo string) (map[digest.Digest]bool, error) {
	manifests, err := digestsIn(r.disk.path(repo, manifestsDir))
	if err != nil {
		return nil, err
	}
	needed := map[digest.Digest]bool{}
	for _, name := range manifests {
		m, err := r.disk.manifest(name)
		if err != nil {
			return nil, err
		}
		needed[name] = true
		for _, d := range m.references() {
			needed[d] = true
		}
	}
	return needed, ctx.Err()
}

func (r *Registry) deleteBlobs(ctx context.Context, needed map[digest.Digest]bool, since time.Time) (deleted int, err error) {
	shards, err := subdirectories(r.disk.blobs)
	for _, shard := range shards {
		if ctx.Err() != nil {
			return deleted, ctx.Err()
		}
		blobs, listErr := digestsIn(filepath.Join(r.disk.blobs, shard))
		err = errors.Join(err, listErr)
		for _, d := range blobs {
			if needed[d] {
				continue
			}
			r.mu.Lock()
			if !r.holds.held(string(d), since) {
				err = errors.Join(err, os.RemoveAll(r.disk.blobDir(d)))
				deleted++
			}
			r.mu.Unlock()
		}
	}
	return deleted, err
}
