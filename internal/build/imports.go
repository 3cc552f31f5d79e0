package build

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
)

// specifier matches what is imported, required or resolved by a literal name. It also matches in
// comments and strings, which at worst ships an installed package that is not used.
var specifier = regexp.MustCompile(`(?:\bfrom|\bimport|[rR]equire[\w$]*|\.resolve)\s*\(?\s*(?:/\*[^*]*\*/\s*)*["'\x60]([\w@][\w@./~-]*)`)

// importedPackages returns the packages that the scripts among files name. Those under static run
// in browsers, and need none.
func importedPackages(ctx context.Context, ws workspace, files selection, static string) ([]string, error) {
	names := map[string]bool{}
	for _, file := range files.paths() {
		if !slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(file)) || strings.HasPrefix(file, static+"/") || ws.isDir(file) {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		script, err := ws.read(file, maxScriptSize)
		if err != nil {
			return nil, err
		}
		for _, m := range specifier.FindAllSubmatch(script, -1) {
			names[packageName(string(m[1]))] = true
		}
	}
	return keys(names), nil
}

// packageName returns "react" for "react/jsx-runtime", and "@a/b" for "@a/b/c".
func packageName(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	switch {
	case !strings.HasPrefix(specifier, "@"):
		return parts[0]
	case len(parts) > 1:
		return parts[0] + "/" + parts[1]
	}
	return ""
}
