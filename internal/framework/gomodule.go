package framework

import (
	"go/version"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// A goProject is what the nearest go.mod and go.work say.
type goProject struct {
	// root is the directory of the go.mod, or with none that of the go.work.
	root string
	// importPath is that of the app's directory, without a major version.
	importPath string
	// members are the directories of the workspace's modules.
	members []string
	// manifests are the go.mod and go.work files that the build reads.
	manifests []string
	// newest is the highest version that a go or toolchain line names, such as "go1.26".
	newest string
}

func (a *app) goProject() (*goProject, error) {
	mod, work := a.nearest("go.mod"), a.nearest("go.work")
	if mod == "" && work == "" {
		return nil, fault.Errorf(fault.NotFound, "there is no go.mod in %s; create one with go mod init", a.place())
	}
	p := &goProject{root: a.dir}
	if work != "" {
		if err := p.readWork(a.fsys, work); err != nil {
			return nil, err
		}
	}
	if mod == "" {
		return p, nil
	}
	p.root = path.Dir(mod)
	modulePath, err := p.readModule(a.fsys, mod)
	p.importPath = path.Join(modulePath, strings.TrimPrefix(a.dir+"/", p.root+"/"))
	return p, err
}

func (p *goProject) readWork(fsys fs.FS, name string) error {
	content, err := text.ReadFile(fsys, name, maxManifestSize)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(name, []byte(content), nil)
	if err != nil {
		return fault.Errorf(fault.Invalid, "%w; correct it", err)
	}
	p.manifests = append(p.manifests, name)
	p.require(work.Go, work.Toolchain)
	for _, use := range work.Use {
		dir, err := p.local(fsys, name, use.Path)
		if err != nil {
			return err
		}
		p.members = append(p.members, dir)
	}
	return nil
}

// readModule returns the module's path.
func (p *goProject) readModule(fsys fs.FS, name string) (string, error) {
	content, err := text.ReadFile(fsys, name, maxManifestSize)
	if err != nil {
		return "", err
	}
	mod, err := modfile.Parse(name, []byte(content), nil)
	if err != nil {
		// A later Go may know more directives.
		mod, err = modfile.ParseLax(name, []byte(content), nil)
	}
	if err != nil {
		return "", fault.Errorf(fault.Invalid, "%w; correct it", err)
	}
	if mod.Module == nil {
		return "", fault.Errorf(fault.Invalid, "%s has no module line; create it with go mod init", name)
	}
	p.manifests = append(p.manifests, name)
	p.require(mod.Go, mod.Toolchain)
	// With its dependencies in vendor, or under a workspace's own replacements, Go does not look.
	if len(p.members) == 0 && !isFile(fsys, path.Join(p.root, "vendor/modules.txt")) {
		if err := p.replacements(fsys, name, mod); err != nil {
			return "", err
		}
	}
	modulePath, _, _ := module.SplitPathVersion(mod.Module.Mod.Path)
	return modulePath, nil
}

func (p *goProject) replacements(fsys fs.FS, name string, mod *modfile.File) error {
	required := map[string]bool{}
	for _, r := range mod.Require {
		required[r.Mod.Path] = true
	}
	for _, r := range mod.Replace {
		if r.New.Version == "" && required[r.Old.Path] {
			if _, err := p.local(fsys, name, r.New.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// local returns the directory of a module that a manifest names by path, which the source must hold.
func (p *goProject) local(fsys fs.FS, manifest, target string) (string, error) {
	dir := path.Join(path.Dir(manifest), target)
	name := path.Join(dir, "go.mod")
	if path.IsAbs(target) || !isFile(fsys, name) {
		return "", fault.Errorf(fault.NotFound, "%s names the module in %.200q, which is not in the source; use a relative path, deploy a directory that holds both, and pick the app with --dir",
			manifest, target)
	}
	p.manifests = append(p.manifests, name)
	return dir, nil
}

func (p *goProject) require(language *modfile.Go, toolchain *modfile.Toolchain) {
	var asked []string
	if language != nil {
		asked = append(asked, "go"+language.Version)
	}
	if toolchain != nil {
		name, _, _ := strings.Cut(toolchain.Name, "-")
		asked = append(asked, name)
	}
	for _, v := range asked {
		if version.Compare(v, p.newest) > 0 {
			p.newest = v
		}
	}
}

var goPrerelease = regexp.MustCompile(`((rc|beta)\d+)$`)

// versions returns the range of the toolchains that can build the project.
func (p *goProject) versions() string {
	if p.newest == "" {
		return ""
	}
	return ">=" + goPrerelease.ReplaceAllString(strings.TrimPrefix(p.newest, "go"), ".0-$1")
}
