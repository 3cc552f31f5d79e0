package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/appfile"
	"davit.dev/davit/internal/datadir"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
)

const dirUsage = "the app's `directory` within the source, as in a monorepo"

// readSource returns the directory root as the server would see it, and the davit.yaml of dir in it.
func readSource(root, dir string) (*source.Tree, spec.Config, error) {
	if root == "" { // An unset variable in a script must not stand for the working directory.
		return nil, spec.Config{}, usagef("the source is an empty argument; name a directory")
	}
	if info, err := os.Stat(root); err != nil {
		if host, _, ok := strings.Cut(root, "/"); ok && strings.Contains(strings.Trim(host, "."), ".") {
			return nil, spec.Config{}, fmt.Errorf("%w, or for a git repository begin with https://", unreadable(root, err))
		}
		return nil, spec.Config{}, unreadable(root, err)
	} else if !info.IsDir() {
		return nil, spec.Config{}, fault.Errorf(fault.Invalid, "%s is not a directory; name the directory that holds the app", root)
	}
	tree, err := source.Scan(root)
	if err != nil {
		return nil, spec.Config{}, err
	}
	if info, err := fs.Stat(tree, dir); err != nil || !info.IsDir() || len(tree.Index) == 0 {
		return nil, spec.Config{}, fault.Errorf(fault.Invalid,
			"there are no files in %s to deploy; check the path, and what .gitignore and .davitignore leave out", filepath.Join(root, dir))
	}
	config, err := appfile.Read(tree, dir)
	return tree, config, err
}

// refuseDataInSource keeps the server's keys out of an app, where a static site would publish them.
func (p *program) refuseDataInSource(root string, tree *source.Tree) error {
	if data, err := datadir.Find(p.data); err == nil && holds(root, tree, string(data)) {
		return fault.Errorf(fault.Invalid, "the source holds the data directory %s, with the server's keys; list it in .davitignore, or move it", data)
	}
	return nil
}

// holds reports whether tree, which was scanned at root, has any of the files of dir.
func holds(root string, tree *source.Tree, dir string) bool {
	within, err := filepath.Rel(realPath(root), realPath(dir))
	if err == nil {
		_, err = fs.Stat(tree, within)
	}
	return err == nil
}

// realPath returns name as an absolute path with no links, as far as it exists.
func realPath(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return name
}

var (
	envFile         = regexp.MustCompile(`^\.env($|\.)`)
	envFileTemplate = regexp.MustCompile(`\.(example|sample|template|dist)$`)
)

// leftOutEnvFile returns the first .env file, in the app's directory or else the source's, that
// the user may be counting on. It is "" if there is none that was not passed.
func leftOutEnvFile(root, dir string, passed []string) string {
	for _, parent := range []string{filepath.Join(root, dir), root} {
		entries, _ := os.ReadDir(parent) // The scan has reported what cannot be read.
		for _, entry := range entries {
			if entry.IsDir() || !envFile.MatchString(entry.Name()) || envFileTemplate.MatchString(entry.Name()) {
				continue
			}
			file := filepath.Join(parent, entry.Name())
			if !slices.ContainsFunc(passed, func(name string) bool { return realPath(name) == realPath(file) }) {
				return file
			}
		}
	}
	return ""
}
