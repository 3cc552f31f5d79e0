package framework_test

import (
	"archive/zip"
	"io"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// refusal returns the fault that planning gives, which must say all of says.
func refusal(t *testing.T, f files, dir string, says ...string) error {
	t.Helper()
	_, err := framework.Detect(f.fs(), dir, spec.Config{})
	if fault.Reason(err) == "" {
		t.Fatalf("got %v, want a fault that says %q", err, says)
	}
	for _, want := range says {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q does not say %q", err, want)
		}
	}
	return err
}

// jarFile returns a jar with a manifest, followed by that many bytes of content.
func jarFile(t *testing.T, manifest string, size int) string {
	t.Helper()
	var data strings.Builder
	jar := zip.NewWriter(&data)
	for _, f := range [][2]string{{"META-INF/MANIFEST.MF", "Manifest-Version: 1.0\r\n" + manifest}, {"data", strings.Repeat("x", size)}} {
		w, err := jar.CreateHeader(&zip.FileHeader{Name: f[0]})
		if err == nil {
			_, err = io.WriteString(w, f[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := jar.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestRuntimesAreRecognized(t *testing.T) {
	const executable = "Main-Class: App\r\n"
	for name, tt := range map[string]struct {
		files files
		dir   string
		cfg   spec.Config
		// want has the framework, the runtime and its range; build and start are how those commands end.
		want, build, start string
	}{
		"a Deno task, with comments": {
			files: files{"deno.jsonc": "\ufeff{// ours\r\n\"tasks\": {\"start\": \"deno run -A --config deno.jsonc app.ts\",}}", ".dvmrc": "2.8"},
			want:  "deno deno 2.8", build: "deno install --allow-import && deno install --allow-import --entrypoint app.ts", start: "exec deno run -A --config deno.jsonc app.ts",
		},
		"a Deno server that the build makes": {
			files: files{"deno.json": `{"tasks": {"build": "vite build", "start": {"command": "deno serve -A _fresh/server.js", "dependencies": ["x"]}}}`},
			want:  "deno deno", build: "deno task build && deno install --allow-import --entrypoint _fresh/server.js", start: "exec deno task start",
		},
		"a module for deno serve": {
			files: files{"deno.json": "", "main.ts": "export default { fetch }"}, cfg: spec.Config{Build: spec.Build{Command: "make all"}},
			want: "deno deno", build: "deno install --allow-import && sh -c 'make all' && deno install --allow-import --entrypoint main.ts", start: `--port "$PORT" -A main.ts`,
		},
		"Node with a deno.json for its formatter": {
			files: files{"deno.json": "{}", "package.json": `{"scripts": {"start": "node main.js"}}`, "main.js": ""},
			want:  "node node", start: "node main.js",
		},
		"Bun by its start script": {
			files: files{"package.json": `{"scripts": {"start": "bun run a.ts"}, "engines": {"bun": ">=1.2"}, "dependencies": {"express": "5"}}`},
			want:  "bun bun >=1.2", start: "bun run a.ts",
		},
		"Bun by its server": {
			files: files{"package.json": `{"module": "app.ts"}`, "app.ts": "Bun.serve({})", ".bun-version": "v1.3.0\n"},
			want:  "bun bun 1.3.0", start: "bun ./app.ts",
		},
		"Hono's starter for Bun": {
			files: files{"package.json": `{"scripts": {"dev": "bun run --hot src/index.ts"}, "dependencies": {"hono": "4"}}`, "src/index.ts": ""},
			want:  "bun bun", start: "bun ./src/index.ts",
		},
		"Node that Bun only installs": {
			files: files{"package.json": `{"dependencies": {"a": "1"}}`, "bun.lock": "", "server.js": ""},
			want:  "node node", start: "node server.js",
		},
		"a large jar beside a library": {
			files: files{
				"build/libs/my app.jar": jarFile(t, executable, 17<<20), "build/libs/app-plain.jar": jarFile(t, "", 0),
				"build.gradle": "", ".java-version": "temurin-21.0.2",
			},
			want: "java java 21", start: "-jar './build/libs/my app.jar'",
		},
		"a jar chosen by a Procfile": {
			files: files{"a.jar": jarFile(t, executable, 0), "b.jar": jarFile(t, executable, 0), "Procfile": "web: java -jar b.jar"},
			want:  "java java", start: `"; java -jar b.jar`,
		},
		"Maven with the user's commands": {
			files: files{"pom.xml": ""}, cfg: spec.Config{Build: spec.Build{Command: "mvn package"}}.Over(withRunCommand()),
			want: "java java", build: "mvn package",
		},
		"custom with a package.json": {
			files: files{"package.json": `{"engines": {"node": "22"}}`}, cfg: spec.Config{Framework: "custom"}.Over(withRunCommand()),
			want: "custom node 22",
		},
		"a Go workspace with one program": {
			files: files{"go.work": "go 1.25.1\nuse (\n./api\n./lib\n)", "api/go.mod": goMod, "api/main.go": mainPackage, "lib/go.mod": "module lib"},
			want:  "go go >=1.25.1", build: "-o bin/api ./api", start: "./bin/api",
		},
		"a Go program picked with --dir": {
			files: files{"go.mod": goMod + "toolchain go1.27rc1\n", "cmd/a/a.go": mainPackage, "cmd/b/b.go": mainPackage}, dir: "cmd/b",
			want: "go go >=1.27.0-rc1", build: "-o bin/b .", start: "./bin/b",
		},
		"Go with a tool for its release": {
			files: files{"go.mod": goMod, "main.go": mainPackage, "cmd/migrate/a.go": mainPackage, "Procfile": "release: migrate"},
			want:  "go go >=1.24", build: "-o bin/ . ./cmd/migrate", start: "./bin/shop",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := detect(t, tt.files, tt.dir, tt.cfg).Summary()
			if strings.TrimSpace(got.Framework+" "+got.Runtime+" "+got.RuntimeVersion) != tt.want ||
				!strings.HasSuffix(got.Build, tt.build) || !strings.HasSuffix(got.Start, tt.start) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestRuntimesRefuseWithTheWayOut(t *testing.T) {
	jar := jarFile(t, "Main-Class: App\r\n", 0)
	for name, tt := range map[string]struct {
		files files
		says  []string
	}{
		"broken deno.json":    {files{"deno.json": "{\n\"a\" 1}"}, []string{"deno.json", "line 2"}},
		"nested deno.json":    {files{"deno.json": strings.Repeat("[", 1<<20)}, []string{"deno.json", "limit"}},
		"Deno with no entry":  {files{"deno.json": "{}"}, []string{"start task"}},
		"several jars":        {files{"a.jar": jar, "target/b.jar": jar, "target/original-b.jar": jar}, []string{": a.jar, target/b.jar;"}},
		"only a library":      {files{"a.jar": jarFile(t, "", 0)}, []string{"Main-Class", "a.jar"}},
		"a damaged jar":       {files{"a.jar": jar[:50]}, []string{"a.jar", "build it again"}},
		"Maven with no jar":   {files{"pom.xml": "", "mvnw": ""}, []string{"davit.yaml", "build:\n  command: sh mvnw", "!target"}},
		"Gradle with no jar":  {files{"build.gradle.kts": ""}, []string{"command: gradle", "build/libs/NAME.jar"}},
		"several Go programs": {files{"go.mod": goMod, "cmd/a/a.go": mainPackage, "cmd/b/b.go": mainPackage}, []string{"./cmd/a, ./cmd/b", "--dir cmd/a", "bin/a"}},
		"a sibling left out":  {files{"go.mod": goMod + "require lib v0.0.0\nreplace lib => ../lib", "a.go": mainPackage}, []string{"../lib", "--dir"}},
		"go run":              {files{"go.mod": goMod, "a.go": mainPackage, "Procfile": "web: go run ."}, []string{"Procfile", "bin/server"}},
	} {
		t.Run(name, func(t *testing.T) { _ = refusal(t, tt.files, ".", tt.says...) })
	}
}

func TestAMemberShipsWithItsProject(t *testing.T) {
	for name, f := range map[string]files{
		"go":   {"go.mod": goMod, "apps/web/main.go": mainPackage},
		"deno": {"deno.json": `{"workspace": ["./apps/*"]}`, "apps/web/deno.json": "{}", "apps/web/main.ts": ""},
	} {
		if got := detect(t, f, "apps/web", spec.Config{}).Outputs[0].Files; !slices.Equal(got, []string{"../.."}) {
			t.Errorf("%s ships %q", name, got)
		}
	}
}
