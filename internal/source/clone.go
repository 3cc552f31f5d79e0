package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"davit.dev/davit/internal/archive"
	"davit.dev/davit/internal/fault"
)

// Limits on the submodules of one source.
const (
	MaxSubmodules     = 100
	MaxSubmoduleDepth = 8
)

// clone assembles a repository and its submodules in a scratch directory.
//
// Each is fetched as a repository of its own, whose git directory is outside the tree, and then
// moved into place. So git never runs in a directory that a repository's author has filled, and
// every submodule's URL passes the same checks as the first.
type clone struct {
	scratch string
	git     string
	run     Runner
	top     location
	fetched int
}

func newClone(scratch string, top location, run Runner) (*clone, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, fault.Errorf(GitMissing, "the server has no git program on its PATH; install git there, or deploy from a directory")
	}
	// A local repository need not belong to the server's user. Git takes this setting only from a file.
	err = os.WriteFile(filepath.Join(scratch, ".gitconfig"), []byte("[safe]\n\tdirectory = *\n"), 0o600)
	return &clone{scratch: scratch, git: git, run: run, top: top}, err
}

func (c *clone) tree() string { return filepath.Join(c.scratch, "tree") }

// checkout puts the files of ref, with submodules, at dir in the tree, and returns the commit.
func (c *clone) checkout(ctx context.Context, from location, ref, dir string, depth int) (string, error) {
	if c.fetched > MaxSubmodules || depth > MaxSubmoduleDepth {
		return "", fault.Errorf(fault.TooLarge, "there are more than %d submodules, or more than %d levels of them; list some in .davitignore", MaxSubmodules, MaxSubmoduleDepth)
	}
	c.fetched++
	id := strconv.Itoa(c.fetched)
	work := "work-" + id
	r, err := c.repository(from, "git-"+id, work)
	if err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", from.url(), ref},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
	} {
		if out, err := r.git(ctx, args...); err != nil {
			return "", r.explain(args[0], ref, out, err)
		}
	}
	commit, err := r.query(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", err
	}
	var modules []submodule
	if exists(filepath.Join(c.scratch, work, ".gitmodules")) {
		if modules, err = r.submodules(ctx); err != nil {
			return "", err
		}
	}
	if err := c.place(work, dir); err != nil {
		return "", err
	}
	for _, m := range modules {
		if err := c.submodule(ctx, r, m, dir, depth); err != nil {
			return "", fmt.Errorf("submodule %q: %w", m.path, err)
		}
	}
	return strings.TrimSpace(commit), nil
}

// place moves a checkout to dir in the tree, where its parent has left an empty directory for it.
func (c *clone) place(work, dir string) error {
	root, err := os.OpenRoot(c.scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	dir = path.Join("tree", dir)
	if err := root.Remove(dir); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return root.Rename(work, dir)
}

func (c *clone) submodule(ctx context.Context, parent *repository, m submodule, parentDir string, depth int) error {
	name, err := archive.Clean(m.path)
	if err != nil {
		return err
	}
	entry, err := parent.query(ctx, "ls-tree", "HEAD", "--", name)
	if err != nil {
		return err
	}
	fields := strings.Fields(entry) // mode, type, hash, path
	if name == "." || len(fields) < 3 || fields[1] != "commit" {
		return nil // .gitmodules has outlived the submodule
	}
	dir := path.Join(parentDir, name)
	if wanted, err := c.wants(dir); !wanted {
		return err
	}
	from, err := parent.from.submodule(m.url)
	if err != nil {
		return err
	}
	if from.origin == c.top.origin && (c.top.username != "" || c.top.password != "") {
		from.username, from.password = c.top.username, c.top.password
	}
	_, err = c.checkout(ctx, from, fields[2], dir, depth+1)
	return err
}

// wants reports whether the files under dir would be part of the source.
func (c *clone) wants(dir string) (bool, error) {
	root, err := os.OpenRoot(c.tree())
	if err != nil {
		return false, err
	}
	defer root.Close()
	_, included, err := rules{tracked: true}.approach(root, dir)
	return included && !never(dir), err
}

type submodule struct{ path, url string }

// submodules lists what .gitmodules declares, each path once.
func (r *repository) submodules(ctx context.Context) ([]submodule, error) {
	out, err := r.git(ctx, "config", "--null", "--no-includes", "--blob", "HEAD:.gitmodules", "--list")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || len(out) >= maxGitOutput {
		return nil, fault.Errorf(fault.Invalid, "git cannot read .gitmodules, or it is past the limit of %d bytes; correct it", maxGitOutput)
	}
	settings := map[string]string{}
	var names []string
	for setting := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
		if name, ok := strings.CutSuffix(key, ".path"); ok && strings.HasPrefix(name, "submodule.") {
			names = append(names, name)
		}
	}
	var modules []submodule
	seen := map[string]bool{}
	for _, name := range names {
		if dir := path.Clean(settings[name+".path"]); !seen[dir] && settings[name+".update"] != "none" {
			seen[dir] = true
			modules = append(modules, submodule{dir, settings[name+".url"]})
		}
	}
	return modules, nil
}
