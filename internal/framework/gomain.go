package framework

import (
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"strings"

	"davit.dev/davit/internal/text"
)

// mainPackages returns the programs in a directory of the app's and under its cmd/, in that order.
func (a *app) mainPackages(dir string) []string {
	candidates := []string{dir, path.Join(dir, "cmd")}
	entries, _ := fs.ReadDir(a.fsys, a.path(candidates[1])) // Most apps have no such directory.
	for _, e := range entries {
		if e.IsDir() {
			candidates = append(candidates, path.Join(dir, "cmd", e.Name()))
		}
	}
	var mains []string
	for _, c := range candidates {
		if a.isMain(c) {
			mains = append(mains, strings.TrimSuffix("./"+c, "/."))
		}
	}
	return mains
}

// isMain judges for one fixed platform, so that every machine makes the same plan.
func (a *app) isMain(dir string) bool {
	dir = a.path(dir)
	entries, _ := fs.ReadDir(a.fsys, dir) // What cannot be read is not a program.
	for _, e := range entries {
		if path.Ext(e.Name()) != ".go" || strings.HasSuffix(e.Name(), "_test.go") {
			continue
		}
		source, err := text.ReadFile(a.fsys, path.Join(dir, e.Name()), maxManifestSize)
		if err != nil {
			continue
		}
		platform := build.Context{
			GOOS: "linux", GOARCH: "amd64", Compiler: "gc", ReleaseTags: build.Default.ReleaseTags,
			OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil },
		}
		// A file with a syntax error counts: the compiler explains it best.
		if compiled, err := platform.MatchFile(dir, e.Name()); compiled || err != nil {
			if f, _ := parser.ParseFile(token.NewFileSet(), "", source, parser.PackageClauseOnly); f.Name.Name != "" {
				return f.Name.Name == "main"
			}
		}
	}
	return false
}
