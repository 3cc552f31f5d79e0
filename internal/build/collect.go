package build

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/artifact"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

//go:embed serve.mjs
var handlerServer string

// collect picks out of a built workspace what the app needs to run.
func (j Job) collect(ctx context.Context, ws workspace) (Result, error) {
	out, err := j.output(ws)
	if err != nil {
		return Result{}, err
	}
	files := selection{}
	for _, name := range out.Files {
		if name = j.path(name); ws.exists(name) {
			if err := files.addTree(ctx, ws, name, out.Omit); err != nil {
				return Result{}, err
			}
		}
	}
	if len(files) == 0 {
		return Result{}, fault.Errorf(NoOutput, "there are no files to deploy in %s; check .gitignore and .davitignore, or set build.output in davit.yaml", j.path(out.Files[0]))
	}
	packages, err := runtimePackages(ctx, ws, j.Plan.Dir, out, files)
	if err != nil {
		return Result{}, err
	}
	if out.Handler != "" {
		name := j.path(framework.HandlerServer)
		if err := ws.replace(name, handlerServer); err != nil {
			return Result{}, fault.Errorf(fault.Invalid, "cannot add the app's server: %w; remove %s from the source", err, path.Dir(name))
		}
		files.add(name)
	}

	// Dependencies change less often than code. In a layer of their own they are stored once.
	var layers []artifact.Layer
	if paths := slices.DeleteFunc(packages.paths(), files.covers); len(paths) > 0 {
		layers = append(layers, artifact.Layer{Name: "dependencies", Paths: paths})
	}
	layers = append(layers, artifact.Layer{Name: "app", Paths: files.paths()})
	return Result{Config: j.config(out), Layers: layers, Plan: j.Plan.SummaryOf(out)}, nil
}

// path returns the path in the workspace of a file in the app's directory.
func (j Job) path(name string) string { return path.Join(j.Plan.Dir, name) }

// output returns the first of the plan's outputs that the build left.
func (j Job) output(ws workspace) (framework.Output, error) {
	var expected []string
	for _, out := range j.Plan.Outputs {
		if !ws.exists(j.path(out.When)) {
			expected = append(expected, j.path(out.When))
			continue
		}
		if static := j.path(out.Static); !ws.isDir(static) {
			if out.StaticRequired {
				return out, fault.Errorf(NoOutput, "there is no directory %s after the build; check the build command and build.output", static)
			}
			out.Static = ""
		}
		return out, nil
	}
	return framework.Output{}, fault.Errorf(NoOutput, "the build did not produce %s; check the build command, or set framework in davit.yaml",
		strings.Join(slices.Compact(expected), " or "))
}

func (j Job) config(out framework.Output) artifact.Config {
	config := artifact.Config{Toolchain: j.Toolchain, Dir: j.Plan.Dir, Start: out.Start}
	switch {
	case out.Standalone:
		// The app keeps running when the toolchain that built it is upgraded or removed.
		config.Toolchain = spec.Toolchain{Platform: j.Toolchain.Platform}
	case j.Plan.Runtime == framework.RuntimeNode:
		config.Env = map[string]string{"NODE_ENV": "production"}
	}
	if out.Static != "" {
		config.Static = &artifact.Static{Dir: j.path(out.Static), Fallback: out.Fallback}
	}
	return config
}
