package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// TrimPath returns an environment whose PATH lacks the directories that the box cannot read. A shell
// that met one would report a missing program as "Permission denied".
func (b *Box) TrimPath(env []string) []string {
	env = slices.Clone(env)
	for i, variable := range env {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			env[i] = "PATH=" + strings.Join(slices.DeleteFunc(filepath.SplitList(list), b.hides), string(filepath.ListSeparator))
		}
	}
	return env
}
