package framework

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
)

type packageManager struct {
	name      string
	lockfiles []string
	// settings is a file that only this manager reads.
	settings string
}

func packageManagers() []packageManager {
	return []packageManager{
		{name: "npm", lockfiles: []string{"npm-shrinkwrap.json", "package-lock.json"}},
		{name: "pnpm", lockfiles: []string{"pnpm-lock.yaml"}, settings: pnpmWorkspaceFile},
		{name: "yarn", lockfiles: []string{"yarn.lock"}, settings: ".yarnrc.yml"},
		{name: "bun", lockfiles: []string{"bun.lock", "bun.lockb"}, settings: "bunfig.toml"},
	}
}

func managerNamed(name string) (packageManager, bool) {
	all := packageManagers()
	if i := slices.IndexFunc(all, func(m packageManager) bool { return m.name == name }); i >= 0 {
		return all[i], true
	}
	return packageManager{}, false
}

var runsBun = regexp.MustCompile(`(^|[\s;&|(])bunx?\s`)

// defaultManager is for a project that names none. An app that runs on Bun may have no npm.
func (a *app) defaultManager() string {
	if a.cfg.Framework == "bun" || runsBun.MatchString(a.startScript().String()) || a.dependency("@types/bun", "bun-types") != "" {
		return "bun"
	}
	return "npm"
}

// packageManager returns the one that the project names, or else whose files it has.
func (p project) packageManager(fallback string) (packageManager, Manager, error) {
	name, release, err := p.pin()
	if err == nil && name == "" {
		name, err = p.managerOfFiles()
	}
	if err != nil {
		return packageManager{}, release, err
	}
	m, ok := managerNamed(cmp.Or(name, fallback))
	if !ok {
		return m, release, fault.Errorf(fault.Invalid, "%s calls for the package manager %.40q, which Davit cannot install with; use npm, pnpm, yarn or bun",
			p.path("package.json"), name)
	}
	switch m.name {
	case "pnpm":
		release, err = p.pnpmRelease(release)
	case "yarn":
		release, err = p.yarnRelease(release)
	}
	return m, release, err
}

func (p project) managerOfFiles() (string, error) {
	var locked, configured string
	var lockfiles []string
	for _, m := range packageManagers() {
		if file := p.first(m.lockfiles...); file != "" {
			locked, lockfiles = m.name, append(lockfiles, file)
		}
		if configured == "" && p.first(m.settings) != "" {
			configured = m.name
		}
	}
	if len(lockfiles) > 1 {
		return "", fault.Errorf(fault.Invalid, "%s belong to different package managers; keep one, or set packageManager in %s",
			strings.Join(lockfiles, " and "), p.path("package.json"))
	}
	return cmp.Or(locked, configured), nil
}

// installCommand includes development dependencies whatever NODE_ENV says, and keeps to a lockfile.
// With none it says so, because some managers take CI=true to mean that there must be one.
func (p project) installCommand(d Dependencies) Command {
	either := func(locked, unlocked string) Command {
		if d.Lockfile != "" {
			return strings.Fields(locked)
		}
		return strings.Fields(unlocked)
	}
	switch {
	case d.PackageManager == "pnpm":
		command := either("pnpm install --frozen-lockfile --prod=false", "pnpm install --no-frozen-lockfile --prod=false")
		if p.insideOtherWorkspace() {
			command = append(command, "--ignore-workspace")
		}
		return command
	case d.Manager.Berry:
		return either("yarn install --immutable", "yarn install")
	case d.PackageManager == "yarn":
		return either("yarn install --frozen-lockfile --production=false", "yarn install --production=false")
	case d.PackageManager == "bun":
		return either("bun install --frozen-lockfile", "bun install")
	}
	return either("npm ci --include=dev", "npm install --include=dev")
}

// insideOtherWorkspace reports whether pnpm would install a workspace above the project instead.
func (p project) insideOtherWorkspace() bool {
	for dir := range Upward(p.dir) {
		if isFile(p.fsys, path.Join(dir, pnpmWorkspaceFile)) {
			return dir != p.dir
		}
	}
	return false
}
