package framework

import (
	"cmp"
	"encoding/json"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"davit.dev/davit/internal/fault"
)

// lockfileHeadSize is how much of a lockfile is read to learn its format.
const lockfileHeadSize = 4 << 10

// Manager says which releases of a package manager suit a project.
type Manager struct {
	// Version is one version or a range. Unset, any will do.
	Version string `json:"version,omitempty"`
	// Hash is that of the release, as in "sha512.3f9c".
	Hash string `json:"hash,omitempty"`
	// Path is a release of Yarn that the source holds. It beats Version.
	Path string `json:"path,omitempty"`
	// Berry is set for Yarn 2 and later, which share only a name with Yarn 1.
	Berry bool `json:"berry,omitempty"`
}

type devEngine struct{ Name, Version string }

// devEngines are the alternatives that a field of devEngines allows.
type devEngines []devEngine

// UnmarshalJSON accepts a list, or one alternative alone.
func (d *devEngines) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*d = make(devEngines, 1)
		return json.Unmarshal(data, &(*d)[0])
	}
	return json.Unmarshal(data, (*[]devEngine)(d))
}

var releaseHash = regexp.MustCompile(`^sha(1|224|256|384|512)\.[0-9a-f]+$`)

// pin returns the package manager that the project's manifest asks for, if any.
func (p project) pin() (string, Manager, error) {
	field := "packageManager"
	name, version, _ := strings.Cut(p.pkg.PackageManager, "@")
	if allowed := p.pkg.DevEngines.PackageManager; strings.TrimSpace(name) == "" && len(allowed) > 0 {
		field, name, version = "devEngines.packageManager", allowed[0].Name, allowed[0].Version
		for _, e := range allowed {
			if m, _ := managerNamed(e.Name); p.first(m.lockfiles...) != "" {
				name, version = e.Name, e.Version
				break
			}
		}
	}
	version, hash, _ := strings.Cut(strings.TrimSpace(version), "+")
	if hash = strings.ToLower(hash); hash != "" && !releaseHash.MatchString(hash) {
		return "", Manager{}, fault.Errorf(fault.Invalid, "%s in %s ends in %.40q, which is not a hash; remove it, or write it as +sha512.HEX",
			field, p.path("package.json"), hash)
	}
	version, err := p.managerRange(field, version)
	return strings.TrimSpace(name), Manager{Version: version, Hash: hash}, err
}

func (p project) managerRange(field, version string) (string, error) {
	version = strings.TrimPrefix(strings.TrimSpace(version), "v")
	if version == "" || version == "*" || version == "latest" {
		return "", nil
	}
	if _, err := semver.NewConstraint(version); err != nil || len(version) > maxRangeLength {
		return "", fault.Errorf(fault.Invalid, "%s in %s asks for %.40q, which is not a version; write one such as 10.4.1", field, p.path("package.json"), version)
	}
	return version, nil
}

// narrow confines a release that is not pinned to one version to what engines and the lockfile allow.
func (p project) narrow(release Manager, name, engines, format string) (Manager, error) {
	if _, err := semver.StrictNewVersion(release.Version); err == nil {
		return release, nil
	}
	engines, err := p.managerRange("engines."+name, engines)
	release.Version = intersect(cmp.Or(release.Version, engines), format)
	return release, err
}

// head returns the start of a lockfile, or "". The package manager explains one that cannot be read.
func (p project) head(name string) string {
	if p.first(name) == "" {
		return ""
	}
	f, err := p.fsys.Open(p.path(name))
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, lockfileHeadSize))
	return string(data)
}

var (
	pnpmFormat  = regexp.MustCompile(`lockfileVersion: ['"]?([\d.]+)`)
	berryFormat = regexp.MustCompile(`__metadata:\s+version: (\d+)`)
	yarnOneFile = regexp.MustCompile(`^yarn-1\.`)
)

func submatch(re *regexp.Regexp, s string) string {
	if m := re.FindStringSubmatch(s); m != nil {
		return m[1]
	}
	return ""
}

func (p project) pnpmRelease(release Manager) (Manager, error) {
	head := p.head("pnpm-lock.yaml")
	format := map[string]string{"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8", "9.0": ">=9"}[submatch(pnpmFormat, head)]
	if strings.HasPrefix(head, "---") { // Earlier releases cannot read a lockfile of two documents.
		format = ">=11"
	}
	return p.narrow(release, "pnpm", p.pkg.Engines.PNPM, format)
}

func (p project) yarnRelease(release Manager) (Manager, error) {
	var settings struct {
		YarnPath string `yaml:"yarnPath"`
	}
	if err := readYAML(p, ".yarnrc.yml", &settings); err != nil {
		return release, err
	}
	if name := settings.YarnPath; name != "" {
		if p.first(name) == "" {
			return release, fault.Errorf(fault.NotFound, "yarnPath in %s names %.200q, which the source lacks; commit that file, or remove yarnPath",
				p.path(".yarnrc.yml"), name)
		}
		return Manager{Path: p.path(name), Berry: !yarnOneFile.MatchString(path.Base(name))}, nil
	}

	var format string
	switch head := p.head("yarn.lock"); {
	case berryFormat.MatchString(head):
		// An immutable install fails if Yarn would write the lockfile in another format.
		format = cmp.Or(map[string]string{"4": "2", "5": "3.1", "6": "3", "7": "4.0", "8": ">=4, <4.14", "9": "4.14"}[submatch(berryFormat, head)], ">=4.15")
	case strings.TrimSpace(head) != "":
		format = "1"
	case release.Version == "" && p.first(".yarnrc.yml") != "":
		format = "4"
	}
	release, err := p.narrow(release, "yarn", p.pkg.Engines.Yarn, format)
	if err != nil || release.Version == "" {
		return release, err
	}
	allowed, err := semver.NewConstraint(release.Version)
	if err != nil {
		return release, fault.Errorf(fault.Invalid, "%s asks for Yarn %q: %w; pin one version with packageManager", p.path("package.json"), release.Version, err)
	}
	release.Berry = !strings.HasPrefix(release.Version, "1") && !allowed.Check(semver.MustParse("1.22.22"))
	return release, nil
}
