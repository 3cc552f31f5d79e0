package framework

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"davit.dev/davit/internal/fault"
)

const pnpmWorkspaceFile = "pnpm-workspace.yaml"

// Limits on a workspace.
const (
	maxMembers  = 2000
	maxPatterns = 2000
	// maxListed is how many members a message names.
	maxListed = 30
)

// workspaces are the patterns that match a workspace's members.
type workspaces []string

// UnmarshalJSON accepts a list, or an object that holds the list as "packages".
func (w *workspaces) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &struct{ Packages *[]string }{(*[]string)(w)})
	}
	return json.Unmarshal(data, (*[]string)(w))
}

func (w workspaces) include(dir string) bool {
	for _, pattern := range slices.Backward(w) {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			return !negated
		}
	}
	return false
}

// findMembers reads the manifest of each member.
func (p project) findMembers() error {
	if len(p.patterns) == 0 {
		return nil
	}
	if len(p.patterns) > maxPatterns {
		return fault.Errorf(fault.TooLarge, "the workspace in %s has more than the limit of %d patterns; combine them with *", p.dir, maxPatterns)
	}
	return fs.WalkDir(p.fsys, p.dir, func(name string, entry fs.DirEntry, err error) error {
		dir := path.Dir(name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.Name() != "package.json" || dir == p.dir || !p.patterns.include(strings.TrimPrefix(dir, p.dir+"/")):
			return nil
		case len(p.members) == maxMembers:
			return fault.Errorf(fault.TooLarge, "the workspace has more than the limit of %d members; leave some out with .davitignore", maxMembers)
		}
		p.members[dir], err = readPackageJSON(p.fsys, name)
		return err
	})
}

// ordered returns the packages in dirs and the members that they depend on, each after those that
// it needs. A cycle is cut where it closes.
func (p project) ordered(dirs ...string) []string {
	named := map[string]string{}
	for _, dir := range p.dirs()[1:] {
		named[p.members[dir].Name] = dir
	}
	var order []string
	seen := map[string]bool{}
	var visit func(dir string)
	visit = func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		needs := p.manifest(dir).requirements()
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			target := localPath(dir, needs[name])
			if _, ok := p.members[target]; ok {
				visit(target)
			} else if member, ok := named[name]; ok {
				visit(member)
			}
		}
		order = append(order, dir)
	}
	for _, dir := range dirs {
		visit(dir)
	}
	return order
}

// siblings returns the members that the package in dir depends on, in the order to build them.
func (p project) siblings(dir string) []string {
	order := p.ordered(dir)
	return order[:len(order)-1]
}

// notAnApp is the fault of deploying a workspace's root that only gathers its members.
func (p project) notAnApp() error {
	members := p.dirs()[1:]
	if len(members) > maxListed {
		members = append(members[:maxListed], "and more")
	}
	return fault.Errorf(NoStartCommand, "the workspace's root has no app of its own, only members (%s); choose one with --dir",
		strings.Join(members, ", "))
}
