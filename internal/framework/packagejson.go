package framework

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

type packageJSON struct {
	Name           string `json:"name"`
	Main           string `json:"main"`
	PackageManager string `json:"packageManager"`
	Scripts        struct {
		Build    string `json:"build"`
		Prestart string `json:"prestart"`
		Start    string `json:"start"`
	} `json:"scripts"`
	Engines struct {
		Node string `json:"node"`
		PNPM string `json:"pnpm"`
		Yarn string `json:"yarn"`
	} `json:"engines"`
	DevEngines struct {
		PackageManager devEngines `json:"packageManager"`
	} `json:"devEngines"`
	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	Workspaces           workspaces        `json:"workspaces"`

	// loose holds the objects in which only some values are strings.
	loose struct {
		Scripts, Overrides, Resolutions map[string]string
		PNPM                            struct{ Overrides map[string]string }
	}
}

// script returns the text of a script, or "".
func (p packageJSON) script(name string) string { return strings.TrimSpace(p.loose.Scripts[name]) }

// requirements returns the version of each package that an install fetches for this one.
func (p packageJSON) requirements() map[string]string {
	all := map[string]string{}
	for _, some := range []map[string]string{p.DevDependencies, p.Dependencies, p.OptionalDependencies} {
		maps.Copy(all, some)
	}
	return all
}

// overrides returns the versions that replace those which other packages ask for.
func (p packageJSON) overrides() []string {
	var versions []string
	for _, some := range []map[string]string{p.loose.Overrides, p.loose.Resolutions, p.loose.PNPM.Overrides} {
		versions = slices.AppendSeq(versions, maps.Values(some))
	}
	return versions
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
	_ = json.Unmarshal([]byte(s), &pkg.loose) // It skips a value of another type, and reads on.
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
