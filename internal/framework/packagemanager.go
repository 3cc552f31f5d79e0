package framework

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
)

type packageManager struct {
	name      string
	lockfiles []string
	// install and installLocked include development dependencies whatever NODE_ENV says. They are
	// unset for a package manager that is recognized only so that its lockfile is not ignored.
	install, installLocked Command
}

// packageManagers lists the default first.
func packageManagers() []packageManager {
	return []packageManager{
		{
			name:          "npm",
			lockfiles:     []string{"npm-shrinkwrap.json", "package-lock.json"},
			install:       Command{"npm", "install", "--include=dev"},
			installLocked: Command{"npm", "ci", "--include=dev"},
		},
		{name: "pnpm", lockfiles: []string{"pnpm-lock.yaml"}},
		{name: "yarn", lockfiles: []string{"yarn.lock"}},
		{name: "bun", lockfiles: []string{"bun.lock", "bun.lockb"}},
	}
}

// lockfile returns the path of the package manager's lockfile in dir, or "".
func (m packageManager) lockfile(a *app, dir string) string {
	for _, name := range m.lockfiles {
		if file := path.Join(dir, name); isFile(a.fsys, file) {
			return file
		}
	}
	return ""
}

// packageManager returns the one that the project in dir names, or else whose lockfile it has.
func (a *app) packageManager(dir string, pkg packageJSON) (packageManager, error) {
	all := packageManagers()
	manifest := path.Join(dir, "package.json")
	name, _, _ := strings.Cut(strings.TrimSpace(pkg.PackageManager), "@")
	evidence := "packageManager in " + manifest
	if name == "" {
		var lockfiles []string
		for _, m := range all {
			if file := m.lockfile(a, dir); file != "" {
				name, evidence, lockfiles = m.name, file, append(lockfiles, file)
			}
		}
		if len(lockfiles) > 1 {
			return packageManager{}, fault.Errorf(fault.Invalid, "%s belong to different package managers; keep one, or set packageManager in %s",
				strings.Join(lockfiles, " and "), manifest)
		}
	}
	name = cmp.Or(name, all[0].name)
	i := slices.IndexFunc(all, func(m packageManager) bool { return m.name == name })
	if i < 0 || all[i].install == nil {
		return packageManager{}, fault.Errorf(fault.Invalid, "%s calls for %.40q, which Davit cannot install with; remove it and run npm install", evidence, name)
	}
	return all[i], nil
}

// nodePlan returns a plan that installs the app's dependencies and runs its build script.
func (a *app) nodePlan(outputs ...Output) (*Plan, error) {
	if a.pkgErr != nil {
		return nil, a.pkgErr
	}
	dir, project, err := a.project()
	if err != nil {
		return nil, err
	}
	version, err := a.nodeVersion(project)
	if err != nil {
		return nil, err
	}
	p := &Plan{Runtime: RuntimeNode, RuntimeVersion: version, Outputs: outputs}
	if !a.has("package.json") {
		return p, nil
	}
	p.Manifests = slices.Compact([]string{path.Join(dir, "package.json"), a.path("package.json")})

	needsInstall := len(project.Dependencies)+len(project.DevDependencies)+len(project.OptionalDependencies)+len(project.Workspaces) > 0
	if !needsInstall && a.pkg.Scripts.Build == "" {
		return p, nil
	}
	m, err := a.packageManager(dir, project)
	if err != nil {
		return nil, err
	}
	p.PackageManager = m.name
	if needsInstall {
		p.Install, p.InstallDir = m.install, dir
		if m.lockfile(a, dir) != "" {
			p.Install = m.installLocked
		}
	}
	if a.pkg.Scripts.Build != "" {
		p.Build = Command{m.name, "run", "build"}
	}
	return p, nil
}
