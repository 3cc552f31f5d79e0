package framework

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// maxRangeLength bounds a range of versions.
const maxRangeLength = 200

// nodeVersion returns the range that satisfies both the nearest version file and engines.node.
func (a *app) nodeVersion(project packageJSON) (string, error) {
	engines, err := nodeRange("engines.node in package.json", cmp.Or(a.pkg.Engines.Node, project.Engines.Node))
	file := a.nearest(".nvmrc", ".node-version")
	if err != nil || file == "" {
		return engines, err
	}
	content, err := text.ReadFile(a.fsys, file, maxManifestSize)
	if err != nil {
		return "", err
	}
	pinned, err := nodeRange(file, firstSetting(content))
	return intersect(pinned, engines), err
}

// firstSetting returns the first line that is more than a comment.
func firstSetting(content string) string {
	for line := range strings.Lines(content) {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
			return line
		}
	}
	return ""
}

// nodeRange turns a range, or one of nvm's aliases, into a range. "" allows any version.
func nodeRange(where, asked string) (string, error) {
	if len(asked) > maxRangeLength {
		return "", fault.Errorf(fault.TooLarge, "the Node version in %s is over the limit of %d characters; shorten it", where, maxRangeLength)
	}
	asked = strings.ToLower(strings.Join(strings.Fields(asked), " "))
	if slices.Contains([]string{"", "*", "node", "latest", "current", "stable", "system"}, asked) {
		return "", nil
	}
	// Long-term releases have the even numbers, starting with 4.
	lts := []string{"argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton"}
	if asked == "lts/*" || asked == "lts" {
		asked = lts[len(lts)-1]
	}
	if i := slices.Index(lts, strings.TrimPrefix(asked, "lts/")); i >= 0 {
		return strconv.Itoa(4 + 2*i), nil
	}
	if _, err := semver.NewConstraint(asked); err != nil {
		return "", fault.Errorf(fault.Invalid, "%s asks for Node %q, which is not a version; write it as 24, >=22.12 or lts/jod", where, asked)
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
