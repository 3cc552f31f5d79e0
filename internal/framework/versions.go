package framework

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// maxRangeLength bounds a range of versions.
const maxRangeLength = 200

// versionFile returns the path of the nearest of the files and its first line that is more than a
// comment. Both are "" if there is none.
func (a *app) versionFile(names ...string) (file, setting string, err error) {
	if file = a.nearest(names...); file == "" {
		return "", "", nil
	}
	content, err := text.ReadFile(a.fsys, file, maxManifestSize)
	for line := range strings.Lines(content) {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
			return file, strings.TrimSpace(line), nil
		}
	}
	return file, "", err
}

// pinnedVersion returns the range that the nearest file of a name asks for.
func (a *app) pinnedVersion(runtime, name string) (string, error) {
	file, asked, err := a.versionFile(name)
	if err != nil {
		return "", err
	}
	return versionRange(runtime, file, asked)
}

// versionRange checks and tidies a range in npm's notation. It returns "" for any version.
func versionRange(runtime, where, asked string) (string, error) {
	if len(asked) > maxRangeLength {
		return "", fault.Errorf(fault.TooLarge, "the %s version in %s is over the limit of %d characters; shorten it", runtime, where, maxRangeLength)
	}
	asked = strings.ToLower(strings.Join(strings.Fields(asked), " "))
	if slices.Contains([]string{"", "*", "latest", "current", "stable", "system"}, asked) {
		return "", nil
	}
	if _, err := semver.NewConstraint(asked); err != nil {
		return "", fault.Errorf(fault.Invalid, "%s asks for %s %q, which is not a version; write a number such as 22.12, or a range such as >=22.12", where, runtime, asked)
	}
	return strings.TrimPrefix(asked, "v"), nil
}

// intersect returns the range of the versions that are in both. Ranges have no parentheses, so
// the alternatives are multiplied out.
func intersect(a, b string) string {
	if a == "" || b == "" || a == b {
		return cmp.Or(a, b)
	}
	var both []string
	for x := range strings.SplitSeq(a, "||") {
		for y := range strings.SplitSeq(b, "||") {
			both = append(both, strings.TrimSpace(x)+", "+strings.TrimSpace(y))
		}
	}
	return strings.Join(both, " || ")
}
