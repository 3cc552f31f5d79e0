// Package framework turns a source tree into a plan for building it. It only reads the tree.
//
// To add a framework, write a builder in a file of its own and list it in web.go or builders.go.
package framework

import (
	"path"
	"strings"

	"davit.dev/davit/api/spec"
)

// recipe is raised whenever package build would make a different artifact of the same plan, so
// that earlier Builds are not reused.
const recipe = 1

// HandlerServer is where the build puts the server for an [Output.Handler], in the app's directory.
const HandlerServer = ".davit/serve.mjs"

// Plan says how a source becomes an artifact. Its JSON is hashed into the name of a Build, so it
// holds all that shapes the artifact and no run configuration.
type Plan struct {
	Recipe    int    `json:"recipe"`
	Target    string `json:"target"`
	Framework string `json:"framework"`
	Reason    string `json:"reason"`

	// Dir is the app's directory in the source.
	Dir string `json:"dir"`

	Runtime        string `json:"runtime,omitempty"`
	RuntimeVersion string `json:"runtimeVersion,omitempty"`

	// Manifests are files in the source that the tools accept only as plain UTF-8.
	Manifests []string `json:"manifests,omitempty"`

	Dependencies

	// Build runs in Dir.
	Build Command `json:"build,omitempty"`

	// Env holds variables that the framework's build needs. The user's own beat them.
	Env spec.Env `json:"env,omitempty"`

	// Caches are directories under Dir that the framework can reuse in its next build.
	Caches []string `json:"caches,omitempty"`

	// Outputs are the layouts that the build may leave, the likeliest first. There is at least one.
	Outputs []Output `json:"outputs"`
}

// Output is a layout that a build may leave, and how to run it. Its paths are relative to the
// app's directory.
type Output struct {
	// When is the path whose presence after the build selects this output. Unset, it always fits.
	When string `json:"when,omitempty"`

	// Files are the files and directories that go into the artifact.
	Files []string `json:"files,omitempty"`

	// Omit holds glob patterns for what to leave out, relative to each directory in Files.
	// A directory named .well-known is always kept.
	Omit []string `json:"omit,omitempty"`

	// Packages says which of the installed packages go with the files.
	Packages Packages `json:"packages,omitempty"`

	// Standalone is set if the artifact runs without the toolchain that built it.
	Standalone bool `json:"standalone,omitempty"`

	// Start is unset for a static site, and where only run.command says how to start.
	Start Command `json:"start,omitempty"`

	// Handler is a module that exports a fetch handler and needs [HandlerServer] to serve it.
	Handler string `json:"handler,omitempty"`

	// Static is a directory that the router serves itself.
	Static string `json:"static,omitempty"`

	// StaticRequired is set if the user named Static. Otherwise a server may do without it.
	StaticRequired bool `json:"staticRequired,omitempty"`

	// Fallback is the file in Static that answers for paths that match no other.
	Fallback string `json:"fallback,omitempty"`
}

// Packages selects the Node packages that an app needs at run time, along with all that they need.
type Packages string

// The zero Packages selects none.
const (
	// Declared are the production dependencies, and the tools that the start command names.
	Declared Packages = "declared"
	// Imported are the packages that the output's files import.
	Imported Packages = "imported"
)

// Command is a program and its arguments.
type Command []string

func shell(script string) Command { return Command{"/bin/sh", "-c", script} }

// String returns the command as a person would have written it.
func (c Command) String() string {
	if len(c) == 3 && c[0] == "/bin/sh" {
		return c[2]
	}
	return strings.Join(c, " ")
}

// Kept returns glob patterns for the paths in the workspace that may stay from the last build.
func (p *Plan) Kept() []string {
	kept := p.Dependencies.kept()
	for _, dir := range p.Caches {
		kept = append(kept, path.Join(p.Dir, dir))
	}
	return kept
}

// Summary describes the plan, supposing that the build leaves its likeliest output.
func (p *Plan) Summary() spec.Plan { return p.SummaryOf(p.Outputs[0]) }

// SummaryOf describes the plan, given the output that the build left.
func (p *Plan) SummaryOf(out Output) spec.Plan {
	return spec.Plan{
		Framework:      p.Framework,
		Reason:         p.Reason,
		Runtime:        p.Runtime,
		RuntimeVersion: p.RuntimeVersion,
		PackageManager: p.PackageManager,
		Install:        p.Install.String(),
		Build:          p.Build.String(),
		Start:          out.Start.String(),
		Static:         out.Static,
	}
}

// configure lets the user's build settings replace what was detected.
func (p *Plan) configure(cfg spec.Build) {
	if script := strings.TrimSpace(cfg.Command); script != "" {
		p.Build = shell(script)
	}
	if cfg.Output != "" {
		for i := range p.Outputs {
			out := &p.Outputs[i]
			out.Static, out.StaticRequired = path.Clean(cfg.Output), true
			if !out.holds(out.Static) {
				out.Files = append(out.Files, out.Static)
			}
		}
	}
}

func (o *Output) holds(name string) bool {
	for _, f := range o.Files {
		if f == "." || strings.HasPrefix(name+"/", f+"/") {
			return true
		}
	}
	return false
}
