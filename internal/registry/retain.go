package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"davit.dev/davit/internal/fault"
)

// Retain removes a repository's tags other than tags, and its manifests other than digests and
// those that the kept tags and indexes name. With nothing to keep, it removes the repository.
// Pushes in progress are spared. [Registry.Run] frees the space a little later.
func (r *Registry) Retain(ctx context.Context, repo string, tags, digests []string) error {
	if name, _ := RepositoryOf("/v2/" + repo + "/tags/list"); name != repo || repo == "" {
		return fault.Errorf(fault.Invalid, "%q is not the name of a repository; use NAMESPACE/APP", repo)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()

	doomed, err := r.unwanted(repo, tags, digests)
	if err != nil {
		return fmt.Errorf("collect in the repository %s: %w", repo, err)
	}
	for _, dir := range doomed {
		r.sweepWanted.Store(true)
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if left, err := digestsIn(r.disk.path(repo, manifestsDir)); err != nil || len(left) > 0 {
		return err
	}
	return r.prune(repo, nil, time.Now())
}

// unwanted returns the directories that Retain deletes, tags first so that none is left dangling.
func (r *Registry) unwanted(repo string, tags, digests []string) ([]string, error) {
	storedTags, err := subdirectories(r.disk.path(repo, tagsDir))
	if err != nil {
		return nil, err
	}
	stored, err := digestsIn(r.disk.path(repo, manifestsDir))
	if err != nil {
		return nil, err
	}

	var doomed, keptTags []string
	var roots []digest.Digest
	for _, tag := range storedTags {
		if !slices.Contains(tags, tag) && r.holds[tagKey(repo, tag)].requests == 0 {
			doomed = append(doomed, r.disk.path(repo, tagsDir, tag))
			continue
		}
		d, err := r.disk.tagged(repo, tag)
		if err != nil {
			return nil, err
		}
		keptTags, roots = append(keptTags, tag), append(roots, d)
	}
	now := time.Now()
	for _, d := range stored {
		// A claimed manifest awaits its index. With nothing to keep, no later call would come for it.
		claimed := len(tags)+len(digests) > 0 && r.holds.held(string(d), now)
		if claimed || r.holds[string(d)].requests > 0 || slices.Contains(digests, string(d)) {
			roots = append(roots, d)
		}
	}

	dropped, err := r.unreachable(stored, roots)
	for _, d := range dropped {
		for _, tag := range keptTags { // a tag remembers every manifest that it has named
			doomed = append(doomed, r.disk.path(repo, tagsDir, tag, "index", "sha256", d.Encoded()))
		}
		doomed = append(doomed, r.disk.path(repo, manifestsDir, d.Encoded()))
	}
	return doomed, err
}

// unreachable returns the manifests that are neither roots nor in an index that is reachable.
// It reads manifests only while there is one to decide about.
func (r *Registry) unreachable(stored, roots []digest.Digest) ([]digest.Digest, error) {
	rest := slices.Clone(stored)
	var unread []digest.Digest
	reach := func(digests []digest.Digest) {
		for _, d := range digests {
			if i := slices.Index(rest, d); i >= 0 {
				rest, unread = slices.Delete(rest, i, i+1), append(unread, d)
			}
		}
	}
	reach(roots)
	for i := 0; i < len(unread) && len(rest) > 0; i++ {
		m, err := r.disk.manifest(unread[i])
		if err != nil {
			return nil, err
		}
		reach(digestsOf(m.Manifests))
	}
	return rest, nil
}

// prune unlinks the blobs that a repository did not need at the time since, deletes its abandoned
// uploads, and removes it if nothing is left. The caller holds r.mu.
func (r *Registry) prune(repo string, needed map[digest.Digest]bool, since time.Time) error {
	linked, err := digestsIn(r.disk.path(repo, layersDir))
	for _, d := range linked {
		if !needed[d] && !r.holds.held(string(d), since) {
			err = errors.Join(err, os.RemoveAll(r.disk.path(repo, layersDir, d.Encoded())))
		}
	}
	if r.holds[repo].requests > 0 {
		return err
	}
	uploads, listErr := subdirectories(r.disk.path(repo, uploadsDir))
	for _, id := range uploads {
		if dir := r.disk.path(repo, uploadsDir, id); abandoned(dir, since) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	r.removeIfEmpty(repo)
	return errors.Join(err, listErr)
}

func abandoned(upload string, now time.Time) bool {
	info, err := os.Stat(path.Join(upload, "data"))
	if err != nil {
		info, err = os.Stat(upload)
	}
	return err == nil && now.Sub(info.ModTime()) >= pushGrace
}

// removeIfEmpty removes a repository that has no members. One that is nested in it stays.
func (r *Registry) removeIfEmpty(repo string) {
	for _, dir := range []string{manifestsDir, tagsDir, layersDir, uploadsDir} {
		if members, err := subdirectories(r.disk.path(repo, dir)); err != nil || len(members) > 0 {
			return
		}
	}
	// Each of these fails only if the directory is absent or in use, and either is fine.
	for _, dir := range []string{manifestsDir, "_manifests/revisions", tagsDir, "_manifests", layersDir, "_layers", uploadsDir, "."} {
		_ = os.Remove(r.disk.path(repo, dir))
	}
}
