package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// The directories of a repository. Each holds one directory for each of its members.
const (
	tagsDir      = "_manifests/tags"
	manifestsDir = "_manifests/revisions/sha256"
	layersDir    = "_layers/sha256"
	uploadsDir   = "_uploads"
)

// disk reads Distribution's storage layout. Its own collector cannot run beside pushes.
type disk struct{ repositories, blobs string }

func newDisk(dir string) disk {
	dir = filepath.Join(dir, "docker", "registry", "v2")
	return disk{filepath.Join(dir, "repositories"), filepath.Join(dir, "blobs", "sha256")}
}

func (d disk) path(repo string, parts ...string) string {
	return filepath.Join(d.repositories, repo, filepath.Join(parts...))
}

func (d disk) blobDir(blob digest.Digest) string {
	return filepath.Join(d.blobs, blob.Encoded()[:2], blob.Encoded())
}

// repositoriesUnder lists name, if it is a repository, and those whose names begin with it.
func (d disk) repositoriesUnder(name string) ([]string, error) {
	children, err := subdirectories(d.path(name))
	if err != nil {
		return nil, err
	}
	var repos []string
	reserved := func(child string) bool { return strings.HasPrefix(child, "_") }
	if slices.ContainsFunc(children, reserved) {
		repos = append(repos, name)
	}
	for _, child := range slices.DeleteFunc(children, reserved) {
		nested, err := d.repositoriesUnder(path.Join(name, child))
		if err != nil {
			return nil, err
		}
		repos = append(repos, nested...)
	}
	return repos, nil
}

// uploaded returns the size so far of an upload, which is 0 for one that has not begun.
func (d disk) uploaded(repo, id string) int64 {
	info, err := os.Stat(d.path(repo, uploadsDir, id, "data"))
	if err != nil {
		return 0
	}
	return info.Size()
}

// tagged returns the manifest that a tag names, or "" if its push has not got that far.
func (d disk) tagged(repo, tag string) (digest.Digest, error) {
	link, err := os.ReadFile(d.path(repo, tagsDir, tag, "current", "link"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return asDigest(string(link)), err
}

func (d disk) manifest(name digest.Digest) (manifest, error) {
	data, err := os.ReadFile(filepath.Join(d.blobDir(name), "data"))
	if err == nil && digest.FromBytes(data) != name {
		err = errors.New("its content is damaged")
	}
	if err != nil {
		return manifest{}, fmt.Errorf("read the manifest %s: %w", name, err)
	}
	return parseManifest(data)
}

// manifest is what collection needs of an image manifest or an index, whether OCI's or Docker's.
type manifest struct {
	Config    descriptor
	Layers    []descriptor
	Manifests []descriptor
}

type descriptor struct{ Digest string }

func parseManifest(data []byte) (manifest, error) {
	var m manifest
	err := json.Unmarshal(data, &m)
	return m, err
}

// references returns the blobs and manifests that m needs, each once.
func (m manifest) references() []digest.Digest {
	return digestsOf(slices.Concat([]descriptor{m.Config}, m.Layers, m.Manifests))
}

func digestsOf(descriptors []descriptor) []digest.Digest {
	var digests []digest.Digest
	for _, desc := range descriptors {
		if d := asDigest(desc.Digest); d != "" {
			digests = append(digests, d)
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// subdirectories lists the directories in dir, which need not exist.
func subdirectories(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// digestsIn lists the directories in dir that are named after a digest.
func digestsIn(dir string) ([]digest.Digest, error) {
	names, err := subdirectories(dir)
	var digests []digest.Digest
	for _, name := range names {
		if d := asDigest("sha256:" + name); d != "" {
			digests = append(digests, d)
		}
	}
	return digests, err
}
