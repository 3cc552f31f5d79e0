package build_test

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/build"
	"davit.dev/davit/internal/fault"
)

func TestAServerShipsWhatItsDependenciesNeed(t *testing.T) {
	result := run(t, builtJob(t, files{
		"package.json": `{"scripts": {"start": "run-ts . a.ts"}, "dependencies": {"a": "1"}, "optionalDependencies": {"absent": "1"},
			"devDependencies": {"typescript": "1", "runner": "1"}}`,
		"a.ts": "", ".npmrc": "",
		"node_modules/a/package.json": `{"dependencies": {"b": "2", "@s/c": "1"}, "peerDependencies": {"peer": "1", "typescript": "1"},
			"peerDependenciesMeta": {"typescript": {"optional": true}}}`,
		"node_modules/a/cli.js":                      "",
		"node_modules/a/node_modules/b/package.json": `{"dependencies": {"a": "1", "d": "1"}, "devDependencies": {"b": "1"}}`,
		"node_modules/b/package.json":                `{}`,
		"node_modules/@s/c/package.json":             `{"dependencies": [], "author": "Andr` + "\xe9" + `"}`,
		"node_modules/@s/unused/package.json":        `{}`,
		"node_modules/d/index.js":                    "",
		"node_modules/peer/package.json":             `{}`,
		"node_modules/runner/cli.js":                 "",
		"node_modules/typescript/tsc":                "",
		"node_modules/.bin/a":                        "-> ../a/cli.js",
		"node_modules/.bin/run-ts":                   "-> ../runner/cli.js",
		"node_modules/.bin/tsc":                      "-> ../typescript/tsc",
	}, "."))
	wantLayer(t, result, "app", "a.ts", "package.json")
	wantLayer(t, result, "dependencies", "node_modules/.bin/a", "node_modules/.bin/run-ts",
		"node_modules/@s/c", "node_modules/a", "node_modules/d", "node_modules/peer", "node_modules/runner")
}

func TestLinkedPackagesResolveFromWhereTheyReallyAre(t *testing.T) {
	result := run(t, builtJob(t, files{
		"package.json": `{"dependencies": {"a": "1"}}`, "server.js": "",
		"node_modules/a": "-> .store/a@1/node_modules/a",
		"node_modules/.store/a@1/node_modules/a/package.json": `{"dependencies": {"b": "1"}}`,
		"node_modules/.store/a@1/node_modules/b":              "-> ../../b@1/node_modules/b",
		"node_modules/.store/b@1/node_modules/b/package.json": `{}`,
		"node_modules/.store/b@2/node_modules/b/package.json": `{}`,
	}, "."))
	wantLayer(t, result, "dependencies", "node_modules/.store/a@1/node_modules/a", "node_modules/.store/a@1/node_modules/b",
		"node_modules/.store/b@1/node_modules/b", "node_modules/a")
}

func TestABundledServerShipsOnlyWhatItImports(t *testing.T) {
	f := files{
		"package.json": `{"dependencies": {"@tanstack/react-start": "1", "unused": "1"}}`,
		"dist/server/server.js": `import {a} from"a/sub";import 'b'; import fs from "node:fs"; import("./chunk.mjs")
			export * from "@s/c/deep"; const word = "unused"`,
		"dist/server/chunk.mjs": "await import(/* later */ `d`); __require(\"e\")",
		"dist/client/a.js":      `import "unused"`,
	}
	for _, name := range []string{"a", "b", "@s/c", "d", "e", "unused", "@tanstack/react-start"} {
		f["node_modules/"+name+"/package.json"] = "{}"
	}
	result := run(t, builtJob(t, f, "."))
	wantLayer(t, result, "app", ".davit/serve.mjs", "dist/client/a.js", "dist/server/chunk.mjs", "dist/server/server.js", "package.json")
	wantLayer(t, result, "dependencies", "node_modules/@s/c", "node_modules/a", "node_modules/b", "node_modules/d", "node_modules/e")
}

func TestPackagesThatCannotShipAreNamed(t *testing.T) {
	for _, f := range []files{
		{"node_modules/a": "-> ../../elsewhere"},
		{"node_modules/a": "-> " + t.TempDir()},
		{"node_modules/a": "-> a"},
		{"node_modules/a/package.json": "{"},
	} {
		f["package.json"], f["server.js"] = `{"dependencies": {"a": "1"}}`, ""
		_, err := build.Run(t.Context(), builtJob(t, f, "."))
		if fault.Reason(err) != fault.Invalid || !strings.Contains(err.Error(), "node_modules/a") {
			t.Errorf("%q: got %v", f, err)
		}
	}
}
