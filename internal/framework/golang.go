package framework

import (
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// golang builds a Go program into bin/, and ships it with the other files that it may read.
func golang() builder {
	return builder{
		name: "go",
		sign: "go.mod with a main package beside it or under cmd/",
		detect: func(a *app) string {
			mod := a.nearest("go.mod")
			if mod != "" && (len(a.mainPackages()) > 0 || strings.Contains(a.cfg.Build.Command, "go build")) {
				return "found " + mod
			}
			return ""
		},
		plan: planGo,
	}
}

func planGo(a *app) (*Plan, error) {
	name := a.nearest("go.mod")
	if name == "" {
		return nil, fault.Errorf(fault.NotFound, "there is no go.mod in %s; create one with go mod init", a.place())
	}
	content, err := text.ReadFile(a.fsys, name, maxManifestSize)
	if err != nil {
		return nil, err
	}
	mod, err := modfile.ParseLax(name, []byte(content), nil)
	if err != nil {
		return nil, fault.Errorf(fault.Invalid, "%w; correct it", err)
	}
	if mod.Module == nil {
		return nil, fault.Errorf(fault.Invalid, "%s has no module line; create it with go mod init", name)
	}
	modulePath, _, _ := module.SplitPathVersion(mod.Module.Mod.Path)
	importPath := path.Join(modulePath, strings.TrimPrefix(a.dir, path.Dir(name)))
	command, binary, err := a.goBuild(importPath)
	if err != nil {
		return nil, err
	}

	out := Output{
		When:       binary,
		Files:      []string{"."},
		Omit:       []string{"**/*.go", "**/go.{mod,sum,work,work.sum}", "**/testdata", "**/.git", "vendor"},
		Standalone: true,
	}
	if binary != "" {
		out.Start = Command{"./" + binary}
	}
	p := &Plan{Runtime: RuntimeGo, Manifests: []string{name}, Build: command, Outputs: []Output{out}}
	if mod.Go != nil {
		p.RuntimeVersion = ">=" + goPrerelease.ReplaceAllString(mod.Go.Version, ".0-$1")
	}
	return p, nil
}

var (
	goPrerelease = regexp.MustCompile(`((rc|beta)\d+)$`)
	// goOutputFlag finds the file, inside the app's directory, that a go build command writes.
	goOutputFlag = regexp.MustCompile(`\bgo build\b[^;&|\n]*\s-o[ =](?:\./)?((?:\w[\w.-]*/)*\w[\w.-]*)(?:\s|$)`)
)

// goBuild returns the build command and the program to start, which is "" if run.command must say.
func (a *app) goBuild(importPath string) (Command, string, error) {
	if a.cfg.Build.Command != "" {
		if m := goOutputFlag.FindAllStringSubmatch(a.cfg.Build.Command, 2); len(m) == 1 {
			return nil, m[0][1], nil
		}
		if a.hasRunCommand() {
			return nil, "", nil
		}
		return nil, "", fault.Errorf(NoStartCommand,
			"there is no way to start the app: build.command does not name one program; write it as go build -o bin/server, or set run.command in davit.yaml")
	}
	switch mains := a.mainPackages(); {
	case len(mains) == 0:
		return nil, "", fault.Errorf(fault.NotFound,
			"there is no main package in %s or under cmd/; set build.command in davit.yaml, such as go build -o bin/server ./server", a.place())
	case len(mains) == 1:
		binary := path.Join("bin", path.Base(path.Join("/server", importPath, mains[0])))
		return Command{"go", "build", "-trimpath", "-o", binary, mains[0]}, binary, nil
	case a.hasRunCommand():
		return append(Command{"go", "build", "-trimpath", "-o", "bin/"}, mains...), "", nil
	default:
		return nil, "", fault.Errorf(NoStartCommand,
			"there are several main packages: %s; choose one by setting run.command in davit.yaml, such as bin/%s",
			strings.Join(mains, ", "), path.Base(mains[0]))
	}
}

// mainPackages returns the app's directory if it is a program, or else those under cmd/.
func (a *app) mainPackages() []string {
	if a.isMain(".") {
		return []string{"."}
	}
	var mains []string
	if a.isMain("cmd") {
		mains = append(mains, "./cmd")
	}
	entries, _ := fs.ReadDir(a.fsys, a.path("cmd")) // Most apps have no such directory.
	for _, e := range entries {
		if dir := "./cmd/" + e.Name(); e.IsDir() && a.isMain(dir) {
			mains = append(mains, dir)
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
