package framework

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// oldestCurrentLTS is the least that lts/* accepts: the newest long-term line is this or a later one.
const oldestCurrentLTS = ">=24"

// nodeVersion returns the range that satisfies both the nearest version file and engines.node. It
// starts with "lts " if only long-term releases will do.
func (a *app) nodeVersion(project packageJSON) (string, error) {
	engines, enginesLTS, err := nodeRange("engines.node in package.json", cmp.Or(a.pkg.Engines.Node, project.Engines.Node))
	if err != nil {
		return "", err
	}
	file, asked, err := a.versionFile(".nvmrc", ".node-version")
	if err != nil {
		return "", err
	}
	pinned, pinnedLTS, err := nodeRange(file, asked)
	if enginesLTS || pinnedLTS {
		return "lts " + intersect(pinned, engines), err
	}
	return intersect(pinned, engines), err
}

// nodeRange turns a range, or one of nvm's aliases, into a range.
func nodeRange(where, asked string) (versions string, ltsOnly bool, err error) {
	// Long-term releases have the even numbers, starting with 4.
	lines := []string{"argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton", "lithium"}
	alias := strings.ToLower(strings.TrimSpace(asked))
	switch i := slices.Index(lines, strings.TrimPrefix(alias, "lts/")); {
	case i >= 0:
		return strconv.Itoa(4 + 2*i), false, nil
	case alias == "lts/*" || alias == "lts":
		return oldestCurrentLTS, true, nil
	case alias == "node":
		return "", false, nil
	}
	versions, err = versionRange("Node", where, asked)
	return versions, false, err
}
