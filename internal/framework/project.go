package framework

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// A project is what one install covers: a workspace, or a package on its own.
type project struct {
	fsys fs.FS
	dir  string
	pkg  packageJSON

	patterns workspaces
	// members are the workspace's packages, by their directory in the source.
	members map[string]packageJSON
}

// project returns the workspace that the app is a member of, or else the app's own project.
func (a *app) project() (project, error) {
	var own project
	for dir := range Upward(a.dir) {
		p, err := readProject(a.fsys, dir)
		switch {
		case err != nil:
			return p, err
		case dir == a.dir:
			own = p
		case p.patterns.include(strings.TrimPrefix(a.dir, dir+"/")):
			return p, p.findMembers()
		}
		// pnpm looks no further than the nearest of these files.
		if p.first(pnpmWorkspaceFile) != "" {
			break
		}
	}
	return own, own.findMembers()
}

func readProject(fsys fs.FS, dir string) (p project, err error) {
	p = project{fsys: fsys, dir: dir, members: map[string]packageJSON{}}
	if p.pkg, err = readPackageJSON(fsys, p.path("package.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	settings := struct{ Packages []string }{p.pkg.Workspaces}
	err = readYAML(p, pnpmWorkspaceFile, &settings)
	p.patterns = settings.Packages
	return p, err
}

func (p project) path(name string) string { return path.Join(p.dir, name) }

// first returns the path of the first of the files that the project's root has, or "".
func (p project) first(names ...string) string {
	for _, name := range names {
		if isFile(p.fsys, p.path(name)) {
			return p.path(name)
		}
	}
	return ""
}

// read returns the text of a file in the project's root, or "" if there is none.
func (p project) read(name string) (string, error) {
	if p.first(name) == "" {
		return "", nil
	}
	return text.ReadFile(p.fsys, p.path(name), maxManifestSize)
}

func readYAML[T any](p project, name string, into *T) error {
	content, err := p.read(name)
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(content), into); err != nil {
		return fault.Errorf(fault.Invalid, "%s is not valid: %w; correct it", p.path(name), err)
	}
	return nil
}

// manifest returns the package.json of the root or of a member.
func (p project) manifest(dir string) packageJSON {
	if dir == p.dir {
		return p.pkg
	}
	return p.members[dir]
}

// dirs returns the root and then each member.
func (p project) dirs() []string {
	return append([]string{p.dir}, slices.Sorted(maps.Keys(p.members))...)
}

// manifests returns the hand-written files that the package manager reads.
func (p project) manifests() []string {
	var names []string
	for _, dir := range slices.Concat(p.dirs(), p.local()) {
		names = append(names, path.Join(dir, "package.json"))
	}
	for _, name := range settingsFiles() {
		names = append(names, p.path(name))
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isFile(p.fsys, name) })
}

// local returns what the project depends on by path, other than its own members.
func (p project) local() []string {
	var found []string
	var visit func(dir string, pkg packageJSON)
	visit = func(dir string, pkg packageJSON) {
		for _, version := range slices.Concat(slices.Collect(maps.Values(pkg.requirements())), pkg.overrides()) {
			target := localPath(dir, version)
			if _, member := p.members[target]; member || target == "" || target == p.dir || slices.Contains(found, target) {
				continue
			}
			found = append(found, target)
			// A tarball has no manifest to read, and the package manager explains a broken one.
			if pkg, err := readPackageJSON(p.fsys, path.Join(target, "package.json")); err == nil {
				visit(target, pkg)
			}
		}
	}
	for _, dir := range p.dirs() {
		visit(dir, p.manifest(dir))
	}
	slices.Sort(found)
	return found
}

// localPath returns the path in the source that a version in dir's manifest names, or "".
func localPath(dir, version string) string {
	protocol, name, ok := strings.Cut(version, ":")
	switch {
	case !ok && (strings.HasPrefix(version, "./") || strings.HasPrefix(version, "../")):
		name = version
	case protocol == "workspace" && strings.HasPrefix(name, "."):
	case protocol != "file" && protocol != "link" && protocol != "portal":
		return ""
	}
	if target := path.Join(dir, name); fs.ValidPath(target) && !path.IsAbs(name) {
		return target
	}
	return ""
}
