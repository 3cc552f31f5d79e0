package framework

import (
	"encoding/json"
	"maps"
	"path"
	"slices"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

type angularWorkspace struct {
	Projects map[string]struct {
		ProjectType string
		Architect   struct {
			Build struct {
				Options struct {
					OutputPath angularOutput
					OutputMode string
				}
			}
		}
	}
}

// angularOutput is written as an object, or as just its base.
type angularOutput struct{ Base string }

// UnmarshalJSON accepts both forms.
func (o *angularOutput) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &struct{ Base *string }{&o.Base})
	}
	return json.Unmarshal(data, &o.Base)
}

// angularPlan publishes whichever of the applications in angular.json the build leaves.
func (a *app) angularPlan() (*Plan, error) {
	name := a.path("angular.json")
	code, err := text.ReadFile(a.fsys, name, maxManifestSize)
	if err != nil {
		return nil, err
	}
	var workspace angularWorkspace
	if err := json.Unmarshal([]byte(stringOrComment.ReplaceAllStringFunc(code, dropComment)), &workspace); err != nil {
		return nil, fault.Errorf(fault.Invalid, "%s is not valid: %w; correct it", name, err)
	}
	var dirs []string
	for _, id := range slices.Sorted(maps.Keys(workspace.Projects)) {
		project := workspace.Projects[id]
		if project.ProjectType == "library" {
			continue
		}
		options := project.Architect.Build.Options
		dir := below(options.OutputPath.Base, below(path.Join("dist", id), "dist"))
		if options.OutputMode == "server" {
			return nil, fault.Errorf(NoStartCommand,
				"%s renders on a server, which the start script does not run; set the script to `node %s/server/server.mjs`", name, dir)
		}
		dirs = append(dirs, dir+"/browser", dir)
	}
	p, err := a.webPlan(Command{"ng", "build"}, []string{".angular/cache"}, singlePages(append(dirs, "dist")...)...)
	if err == nil {
		// Where CI is set, Angular keeps no cache.
		p.Env = p.Env.Over(spec.Env{"NG_CLI_ANALYTICS": "false", "CI": "false"})
	}
	return p, err
}
