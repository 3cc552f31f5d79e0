package framework

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

type packageJSON struct {
	Main           string `json:"main"`
	PackageManager string `json:"packageManager"`
	Scripts        struct {
		Build    string `json:"build"`
		Prestart string `json:"prestart"`
		Start    string `json:"start"`
	} `json:"scripts"`
	Engines struct {
		Node string `json:"node"`
	} `json:"engines"`
	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	Workspaces           workspaces        `json:"workspaces"`
}

func readPackageJSON(fsys fs.FS, name string) (packageJSON, error) {
	s, err := text.ReadFile(fsys, name, maxManifestSize)
	if err != nil {
		return packageJSON{}, err
	}
	var pkg packageJSON
	err = json.Unmarshal([]byte(s), &pkg)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(s[:max(0, e.Offset-1)], "\n")
		return packageJSON{}, fault.Errorf(fault.Invalid, "%s is not valid JSON: line %d: %w; correct it", name, line, err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		what := strings.TrimSuffix(name+": "+e.Field, ": ")
		return packageJSON{}, fault.Errorf(fault.Invalid, "%s cannot be a JSON %s; correct it", what, e.Value)
	}
	return pkg, err
}

// dependency returns the first of the packages that the app depends on, if only to build, or "".
func (a *app) dependency(names ...string) string {
	for _, name := range names {
		_, prod := a.pkg.Dependencies[name]
		if _, dev := a.pkg.DevDependencies[name]; prod || dev {
			return name
		}
	}
	return ""
}

// dependsOn returns a detector for apps that depend on any of the packages.
func dependsOn(names ...string) func(*app) string {
	return func(a *app) string {
		if name := a.dependency(names...); name != "" {
			return fmt.Sprintf("%s depends on %s", a.path("package.json"), name)
		}
		return ""
	}
}

// workspaces are the patterns that match a workspace's members.
type workspaces []string

// UnmarshalJSON accepts a list, or an object that holds the list as "packages".
func (w *workspaces) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &struct{ Packages *[]string }{(*[]string)(w)})
	}
	return json.Unmarshal(data, (*[]string)(w))
}

func (w workspaces) include(dir string) bool {
	for _, pattern := range slices.Backward(w) {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			return !negated
		}
	}
	return false
}

// project returns the directory that dependencies are installed from, and its package.json: the
// root of the app's workspace, or else the app's own.
func (a *app) project() (string, packageJSON, error) {
	for dir := range Upward(path.Dir(a.dir)) {
		pkg, err := readPackageJSON(a.fsys, path.Join(dir, "package.json"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", pkg, err
		}
		if pkg.Workspaces.include(strings.TrimPrefix(a.dir, dir+"/")) {
			return dir, pkg, nil
		}
	}
	return a.dir, a.pkg, nil
}
