package framework_test

import (
	"encoding/json"
	"os/exec"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/framework"
)

func expanded(t *testing.T, start string) framework.Command {
	t.Helper()
	scripts, err := json.Marshal(map[string]string{
		"start": start, "serve": "node a.js", "start:prod": "yarn serve", "loop": "npm run loop && npm run loop",
		"greet": `echo "$WHO" 'it is'`, "away": "cd / && false || echo away", "main": "echo main", "premain": "echo before",
	})
	if err != nil {
		t.Fatal(err)
	}
	f := files{"package.json": `{"devDependencies": {"tsx": "4"}, "scripts": ` + string(scripts) + `}`}
	return detect(t, f, ".", spec.Config{Framework: "node"}).Outputs[0].Start
}

func TestStartScriptsNeedNoPackageManager(t *testing.T) {
	for start, want := range map[string]string{
		"npm run serve":                "node a.js",
		"pnpm start:prod":              "node a.js",
		"bun run serve":                "node a.js",
		"npm run -s serve -- --port 1": "node a.js --port 1",
		"yarn node b.js":               "node b.js",
		"pnpm exec tsx a.ts":           "tsx a.ts",
		"npx tsx a.ts":                 "tsx a.ts",
		"npx not-installed":            "npx not-installed",
		"bun run a.ts":                 "bun run a.ts",
		`echo "a; npm run serve"`:      `echo "a; npm run serve"`,
	} {
		if got := expanded(t, start).String(); got != want {
			t.Errorf("%s runs %q, want %q", start, got, want)
		}
	}
}

func TestExpandedScriptsMeanTheSame(t *testing.T) {
	for start, want := range map[string]string{
		`WHO="a b" npm run greet -- now`:        "a b it is now\n",
		`npm run away && test "$PWD" != / 2>&1`: "away\n",
		"false && yarn away; pnpm run main":     "before\nmain\n",
	} {
		command := expanded(t, start)
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		if got, err := cmd.Output(); string(got) != want || err != nil {
			t.Errorf("%s, as %q, printed %q (%v), want %q", start, command, got, err, want)
		}
	}
}

func FuzzStartScript(f *testing.F) {
	f.Add("npm run loop")
	f.Add("A='; npm start")
	f.Fuzz(func(t *testing.T, start string) {
		if size := len(expanded(t, "x;"+start[:min(len(start), 200)]).String()); size > 256<<10 {
			t.Fatalf("%q grew to %d bytes", start, size)
		}
	})
}
