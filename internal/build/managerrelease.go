package build

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"

	"davit.dev/davit/internal/framework"
)

// berryPackage holds Yarn 2 and later.
const berryPackage = "@yarnpkg/cli-dist"

// A release is a version of a package manager, and the versions of Node that it runs on.
type release struct{ version, node string }

// defaultReleases are for a project that pins no one version. The first that fits is taken.
func defaultReleases(pkg string) []release {
	return map[string][]release{
		"npm": {{"11.21.3", "^20.17 || >=22.9"}, {"10.9.11", "^18.17 || >=20.5"}},
		"pnpm": {
			{"10.34.10", ">=18.12"},
			{"11.29.1", ">=22.13"},
			{"12.30.1", ">=18"},
			{"9.15.9", ">=18.12"},
			{"8.15.9", ">=16.14"},
			{"7.33.7", ">=14.6"},
			{"6.35.1", ">=12.17"},
		},
		"yarn":       {{"1.22.22", ""}},
		berryPackage: {{"4.18.1", ">=18.12"}, {"4.14.1", ">=18.12"}, {"4.13.0", ">=18.12"}, {"3.8.7", ""}, {"2.4.2", ""}},
		"bun":        {{"1.5.0", ""}},
	}[pkg]
}

// managerRelease returns the package and version to fetch. A range that holds no default release is
// left to the registry.
func (j Job) managerRelease() string {
	pkg, want := j.Plan.PackageManager, j.Plan.Manager
	if want.Berry {
		pkg = berryPackage
	}
	for _, r := range defaultReleases(pkg) {
		if fits(r.version, want.Version) && (j.Toolchain.Runtime != framework.RuntimeNode || fits(j.Toolchain.Version, r.node)) {
			return pkg + "@" + r.version
		}
	}
	return pkg + "@" + cmp.Or(strings.ReplaceAll(want.Version, ",", ""), "latest")
}

// toolchainHasManager reports whether the toolchain comes with a release that suits the plan.
func (j Job) toolchainHasManager() bool {
	want := j.Plan.Manager
	switch j.Plan.PackageManager {
	case j.Plan.Runtime:
		return fits(j.Toolchain.Version, want.Version)
	case "npm":
		return want.Hash == "" && fits(j.bundledNPM(), want.Version)
	}
	return false
}

// bundledNPM returns the version of the toolchain's npm, or "".
func (j Job) bundledNPM() string {
	var pkg struct{ Version string }
	data, err := os.ReadFile(filepath.Join(j.Installation.Root, "lib/node_modules/npm/package.json"))
	if err != nil || json.Unmarshal(data, &pkg) != nil {
		return ""
	}
	return pkg.Version
}

// fits reports whether a version is in a range. The empty range holds anything.
func fits(version, within string) bool {
	if within == "" {
		return true
	}
	v, versionErr := semver.NewVersion(version)
	allowed, rangeErr := semver.NewConstraint(within)
	return versionErr == nil && rangeErr == nil && allowed.Check(v)
}
