package framework

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Dependencies says how an app's packages are installed. Its paths are relative to the source's root.
type Dependencies struct {
	PackageManager string `json:"packageManager,omitempty"`
	// Manager says which release of the package manager to use.
	Manager Manager `json:"manager,omitzero"`

	// Install runs in InstallDir, which is above the app's directory for a member of a workspace.
	Install    Command `json:"install,omitempty"`
	InstallDir string  `json:"installDir,omitempty"`

	// Lockfile is unset if the source has none.
	Lockfile string `json:"lockfile,omitempty"`
	// Members are the directories of the workspace's packages, without its root.
	Members []string `json:"members,omitempty"`
	// Local are the directories, tarballs and patches that the manifests name by path.
	Local []string `json:"local,omitempty"`

	// Hooks are the project's own scripts that an install runs.
	Hooks []Script `json:"hooks,omitempty"`
	// Siblings build the members that the app depends on, each after those that it needs.
	Siblings []Script `json:"siblings,omitempty"`
}

// Script is a command and the directory that it runs in.
type Script struct {
	Dir     string  `json:"dir"`
	Command Command `json:"command"`
}

// Modules returns the node_modules directories that an install may fill.
func (d Dependencies) Modules() []string {
	var dirs []string
	for _, dir := range slices.Concat([]string{d.InstallDir}, d.Members, d.Local) {
		dirs = append(dirs, path.Join(dir, "node_modules"))
	}
	return dirs
}

// Installed returns the paths that hold the result of an install and are not the source's.
func (d Dependencies) Installed() []string {
	if len(d.Install) == 0 {
		return nil
	}
	paths := d.Modules()
	if m, ok := managerNamed(d.PackageManager); ok && d.Lockfile == "" {
		for _, name := range m.lockfiles {
			paths = append(paths, path.Join(d.InstallDir, name))
		}
	}
	if d.Manager.Berry {
		paths = append(paths, path.Join(d.InstallDir, ".yarn/install-state.gz"))
	}
	return paths
}

var globSyntax = regexp.MustCompile(`[\\*?\[\]{}]`)

// kept returns glob patterns for what an install leaves in the workspace, if it can be reused.
func (d Dependencies) kept() []string {
	paths := d.Installed()
	if len(paths) > 0 && d.Manager.Berry {
		paths = append(paths, path.Join(d.InstallDir, ".yarn/cache"))
	}
	for i, name := range paths {
		paths[i] = globSyntax.ReplaceAllString(name, `\$0`)
	}
	return paths
}

// Declares reports whether a file of the source says which packages to install.
func (d Dependencies) Declares(name string) bool {
	dir := path.Dir(name)
	return name == d.Lockfile || path.Base(name) == "package.json" && (dir == d.InstallDir || slices.Contains(d.Members, dir))
}

// Shapes reports whether a file of the source can change how the same packages are installed.
func (d Dependencies) Shapes(name string) bool {
	switch base := path.Base(name); {
	case slices.Contains(settingsFiles(), base), strings.HasPrefix(base, ".pnpmfile."), strings.HasPrefix(base, "prisma.config."):
		return true
	case path.Ext(base) == ".patch", path.Ext(base) == ".prisma", name == d.Manager.Path:
		return true
	}
	for above := range Upward(name) {
		if slices.Contains(d.Local, above) || above == path.Join(d.InstallDir, ".yarn/plugins") {
			return true
		}
	}
	return false
}

// settingsFiles are the files that configure package managers.
func settingsFiles() []string {
	return []string{".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", pnpmWorkspaceFile}
}

// nodePlan returns a plan that installs the app's dependencies and runs its build script.
func (a *app) nodePlan(outputs ...Output) (*Plan, error) {
	if a.pkgErr != nil {
		return nil, a.pkgErr
	}
	proj, err := a.project()
	if err != nil {
		return nil, err
	}
	version, err := a.nodeVersion(proj.pkg)
	if err != nil {
		return nil, err
	}
	p := &Plan{Runtime: RuntimeNode, RuntimeVersion: version, Outputs: outputs}
	if !a.has("package.json") {
		return p, nil
	}
	p.Manifests = proj.manifests()
	needsInstall := len(proj.pkg.requirements())+len(proj.members) > 0 || proj.pkg.script("postinstall") != ""
	if !needsInstall && a.pkg.Scripts.Build == "" {
		return p, nil
	}
	if p.Dependencies, err = proj.dependencies(a.defaultManager()); err != nil {
		return nil, err
	}
	if !needsInstall {
		p.Install, p.Hooks = nil, nil
	}
	for _, dir := range proj.siblings(a.dir) {
		if proj.members[dir].Scripts.Build != "" {
			p.Siblings = append(p.Siblings, Script{dir, Command{p.PackageManager, "run", "build"}})
		}
	}
	if a.pkg.Scripts.Build != "" {
		p.Build = Command{p.PackageManager, "run", "build"}
	}
	return p, nil
}

// dependencies plans the project's install, with the fallback manager if nothing names another.
func (p project) dependencies(fallback string) (Dependencies, error) {
	m, release, err := p.packageManager(fallback)
	if err != nil {
		return Dependencies{}, err
	}
	d := Dependencies{
		PackageManager: m.name, Manager: release, InstallDir: p.dir, Lockfile: p.first(m.lockfiles...),
		Members: slices.Sorted(maps.Keys(p.members)), Local: p.local(),
	}
	d.Install = p.installCommand(d)
	d.Hooks, err = p.hooks(d)
	return d, err
}

var ignoresScripts = regexp.MustCompile(`(?m)^\s*(--install\.|--)?(ignore-scripts|ignoreScripts)[\s=:"]+true`)

// hooks returns the scripts of the project's own packages that follow an install, the root's last.
func (p project) hooks(d Dependencies) ([]Script, error) {
	names := []string{"postinstall", "prepare"}
	if d.Manager.Berry {
		names = names[:1]
	}
	for _, file := range settingsFiles() {
		if settings, err := p.read(file); err != nil || ignoresScripts.MatchString(settings) && !d.Manager.Berry {
			return nil, err
		}
	}
	var hooks []Script
	for _, dir := range append(p.ordered(d.Members...), p.dir) {
		for _, name := range names {
			if p.manifest(dir).script(name) != "" {
				hooks = append(hooks, Script{dir, Command{d.PackageManager, "run", name}})
			}
		}
	}
	return hooks, nil
}
