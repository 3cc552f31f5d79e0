package build

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// stampFile, in the cache, exists only while the workspace holds a whole install.
const stampFile = "installed.json"

// A stamp records what an install was made from, and what it left.
type stamp struct {
	// Declared is a hash of the manifests and the lockfile.
	Declared string
	// Setting is a hash of all else that shapes an install: tools, configuration, patches, schemas.
	Setting string
	// Packages are the paths of the packages at the top of each node_modules.
	Packages []string
}

var managerVariable = regexp.MustCompile(`(?i)^(npm_config|pnpm|yarn|bun)_`)

func (j Job) stamp(manager string) stamp {
	d, declared, setting := j.Plan.Dependencies, sha256.New(), sha256.New()
	fmt.Fprintf(setting, "%q %q %q %q %q\n", j.Toolchain, manager, d.Install, d.InstallDir, j.Workspace)
	for _, variable := range j.Env.List() {
		if managerVariable.MatchString(variable) {
			fmt.Fprintf(setting, "%q\n", variable)
		}
	}
	for _, e := range j.Source {
		switch {
		case d.Shapes(e.Path):
			fmt.Fprintf(setting, "%q %s %s\n", e.Path, e.Mode, e.Hash)
		case d.Declares(e.Path):
			fmt.Fprintf(declared, "%q %s\n", e.Path, e.Hash)
		}
	}
	return stamp{Declared: hex.EncodeToString(declared.Sum(nil)), Setting: hex.EncodeToString(setting.Sum(nil))}
}

// readStamp returns the zero stamp, which matches no install, unless the cache has a whole one.
func readStamp(cache workspace) stamp {
	var s stamp
	if data, err := cache.read(stampFile, maxManifestSize); err != nil || json.Unmarshal(data, &s) != nil {
		return stamp{}
	}
	return s
}

func (s stamp) write(cache workspace) error {
	data, err := json.Marshal(s)
	if err == nil {
		err = cache.replace(stampFile, string(data))
	}
	if err != nil {
		return fmt.Errorf("record the install: %w", err)
	}
	return nil
}

// intact reports whether the packages are all still there. A build may have pruned some.
func (s stamp) intact(ws workspace) bool {
	return !slices.ContainsFunc(s.Packages, func(name string) bool {
		_, err := ws.root.Lstat(name)
		return err != nil
	})
}

func (j Job) installedPackages(ws workspace) []string {
	var names []string
	for _, dir := range j.Plan.Modules() {
		for _, name := range list(ws, dir) {
			switch path.Base(name)[0] {
			case '.':
			case '@':
				names = append(names, list(ws, name)...)
			default:
				names = append(names, name)
			}
		}
	}
	return names
}

// list returns the paths in a directory, and none if it is not one.
func list(ws workspace, dir string) []string {
	if !ws.isDir(dir) {
		return nil
	}
	entries, _ := fs.ReadDir(ws.root.FS(), dir) // What cannot be listed cannot be used either.
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = path.Join(dir, e.Name())
	}
	return names
}

// looseFiles returns the sorted files of the workspace that are not kept for the next build.
func (j Job) looseFiles(ws workspace) []string {
	kept := j.Plan.Kept()
	var names []string
	_ = fs.WalkDir(ws.root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error { // It lists what it can.
		switch {
		case entry == nil:
		case entry.IsDir() && entry.Name() == "node_modules" && slices.Contains(j.Plan.Modules(), name):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasSuffix(name, ".log"):
			names = append(names, name)
		}
		return nil
	})
	kept = slices.DeleteFunc(kept, func(pattern string) bool { return path.Base(pattern) == "node_modules" })
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(kept, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern+"/**", name) })
	})
	slices.Sort(names)
	return names
}
