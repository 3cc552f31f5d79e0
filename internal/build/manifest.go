package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"syscall"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// A manifest is what a package.json says that its package needs.
type manifest struct {
	Name                 string
	Dependencies         map[string]string
	DevDependencies      map[string]string
	OptionalDependencies map[string]string
	PeerDependencies     map[string]string
	PeerDependenciesMeta map[string]struct{ Optional bool }
}

// readManifest returns what can be understood of a package.json: old packages have odd ones.
func readManifest(ws workspace, dir string) (m manifest, err error) {
	name := path.Join(dir, "package.json")
	data, err := ws.read(name, maxManifestSize)
	if absent(err) {
		return m, nil
	}
	if err != nil {
		return m, fmt.Errorf("find the app's dependencies: %w", err)
	}
	// Packages are not always UTF-8, and Node does not mind.
	if clean, err := text.Decode(data); err == nil {
		data = []byte(clean)
	}
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &m)); ok {
		return m, fault.Errorf(fault.Invalid, "%s is not valid JSON: %w; correct it or use another version of the package", name, e)
	}
	return m, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func keys[M ~map[string]V, V comparable](m M) []string { return slices.Sorted(maps.Keys(m)) }
