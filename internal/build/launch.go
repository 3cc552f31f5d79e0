package build

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// redirectFile is where the script for [framework.Output.Redirect] goes, below where the app starts.
const redirectFile = ".davit/listen.cjs"

var (
	//go:embed serve.mjs
	handlerServer string
	//go:embed listen.cjs
	redirectScript string
)

// addLaunchers writes and selects the scripts of Davit's own that an output starts with.
func (j Job) addLaunchers(ws workspace, out framework.Output, files selection) error {
	scripts := map[string]string{}
	if out.Handler != "" {
		scripts[framework.HandlerServer] = handlerServer
	}
	if out.HandlerFactory != "" {
		scripts[framework.HandlerModule] = handlerModule(out)
	}
	if out.Redirect {
		scripts[path.Join(out.Dir, redirectFile)] = redirectScript
	}
	for name, script := range scripts {
		name = j.path(name)
		if err := ws.replace(name, script); err != nil {
			return fault.Errorf(fault.Invalid, "cannot add the app's server: %w; remove %s from the source", err, path.Dir(name))
		}
		files.add(name)
	}
	return nil
}

func handlerModule(out framework.Output) string {
	routes, _ := json.Marshal("../" + out.Handler) // A string always encodes.
	return fmt.Sprintf(`import { createRequestHandler } from %q;
import * as build from %s;

export default build.default?.fetch ? build.default : createRequestHandler(build, "production");
`, out.HandlerFactory, routes)
}

// start returns the output's command, with the script that redirects it if it needs that.
func start(out framework.Output) framework.Command {
	switch {
	case !out.Redirect || len(out.Start) == 0:
		return out.Start
	case out.Start[0] == "node":
		return slices.Concat(framework.Command{"node", "--require", "./" + redirectFile}, out.Start[1:])
	}
	const preload = `export NODE_OPTIONS="--require \"$PWD/` + redirectFile + `\" $NODE_OPTIONS"` + "\n"
	return slices.Concat(framework.Command{"/bin/sh", "-c", preload + `exec "$@"`, "sh"}, out.Start)
}
