package appfile_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/appfile"
	"davit.dev/davit/internal/fault"
)

const sample = `# The shop.
framework: node
build:
  command: npm run build
  env: &shared
    REGION: eu
    MODE: build

run:
  command: >-
    node
    server.js
  env:
    MODE: run
    <<: *shared
  secrets: [database]
serving:
  sleepAfter: 15m
  dozeAfter:
  scale: {min: 0, max: 010}
`

func read(source string) (spec.Config, error) {
	return appfile.Read(fstest.MapFS{appfile.Name: {Data: []byte(source)}}, ".")
}

func expect(t *testing.T, source string, want spec.Config) {
	t.Helper()
	if got, err := read(source); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q:\n got %+v, %v\nwant %+v", source, got, err, want)
	}
}

func TestFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := spec.Config{
		Framework: "node",
		Build:     spec.Build{Command: "npm run build", Env: spec.Env{"REGION": "eu", "MODE": "build"}},
		Run:       spec.Run{Command: "node server.js", Env: spec.Env{"REGION": "eu", "MODE": "run"}, Secrets: spec.SecretNames{"database"}},
		Serving:   spec.Serving{SleepAfter: "15m", Scale: spec.Scale{Min: new(int32(0)), Max: new(int32(10))}},
	}
	asJSON, err := json.MarshalIndent(want, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{
		sample,
		string(asJSON),
		"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00",
		"---\n" + sample + "---\n",
		"\t# A note.\n" + strings.ReplaceAll(sample, "\n\n", " \n\t\n"),
	} {
		expect(t, source, want)
	}
}

func TestEmptyFileIsTheZeroConfig(t *testing.T) {
	for _, source := range []string{"", "\n \n", "# Nothing yet.\n", "---\n", "{}", "run:\n"} {
		expect(t, source, spec.Config{})
	}
}

func TestVariablesKeepTheirText(t *testing.T) {
	for _, value := range []string{"080", "true", "no", "1.10", "1e3", "0x1F", "null", "~", "", "2026-01-02", "12:30", "$2b$10$a#b", "<<"} {
		expect(t, "run:\n  env:\n    A: "+value, spec.Config{Run: spec.Run{Env: spec.Env{"A": value}}})
	}
	expect(t, "run:\n  env:\n    A: |\n      a\n      \t\n      b\n", spec.Config{Run: spec.Run{Env: spec.Env{"A": "a\n\t\nb\n"}}})
}

func TestMistakesNameTheirLineAndNoValue(t *testing.T) {
	const env = "run:\n  env:\n    A: b\n    "
	bomb := "run:\n  env:\n    <<: [&a0 {A: b}"
	for i := range 40 {
		bomb += fmt.Sprintf(", &a%d {<<: [*a%d, *a%d]}", i+1, i, i)
	}
	for source, want := range map[string]string{
		"\nserving:\n  sleepafter: 1m":          `3: unknown key "sleepafter" in serving; did you mean "sleepAfter"?`,
		"database: x":                           `1: unknown key "database"; use one of framework, build, run, serving`,
		"env: {A: hunter2}":                     `1: unknown key "env"; it belongs in build or in run`,
		"serving:\n  max: 1":                    `2: unknown key "max" in serving; it belongs in serving.scale`,
		"run:\n  framework: go":                 `2: unknown key "framework" in run; it belongs at the top level`,
		"run: {A=hunter2}":                      `1: unknown key "A=..." in run`,
		"\nsource: {git: x}":                    `2: "source" cannot be set`,
		"```yaml\nrun: {}\n```":                 `1: this line is a Markdown code fence`,
		"run:\n\u00a0 command: x":               `2: this line has a no-break space`,
		"run:\n  command:\u00a0x":               `2: this line has a no-break space`,
		"- a":                                   `1: the file cannot be a list`,
		"run: node server.js":                   `1: run cannot be a single value`,
		"run:\n  command: [node]":               `2: run.command cannot be a list`,
		"run:\n  secrets: a":                    `2: run.secrets cannot be a single value`,
		"run:\n  secrets:\n  - a\n  -\n":        `4: run.secrets[1] is empty`,
		"serving:\n  scale: {max: 1.5}":         `2: serving.scale.max is not a whole number`,
		"serving:\n  scale: {max: 4294967297}":  `2: serving.scale.max is not a whole number`,
		"serving:\n scale:\n  min: 3\n  max: 2": `4: serving.scale.max: 2 is out of range`,
		"serving:\n\n  sleepAfter: 15":          `3: serving.sleepAfter: "15" is not a length of time`,
		"run: {}\nbuild: {}\nrun: {}":           `3: "run" is already set in the file, on line 1`,
		"run:\n\tcommand: x\nbuild: {}":         `2: this line is indented with a tab`,
		"run:\n  command: x\n\thealthPath: /":   `3: this line is indented with a tab`,
		"run: {}\n---\nbuild: {}":               `3: a second document`,
		"run:\n  command: x\n env: {}\n\n":      `3: this is not valid YAML`,
		"run: {a: b,\n  c: d}\nbuild: {a\n\n":   `3: this is not valid YAML`,
		"framework: a: b\nrun: {}":              `1: this is not valid YAML`,
		"? [a]\n: b":                            `1: a key in the file cannot be a list`,
		"run:\n  env:\n  - A=hunter2":           `3: run.env cannot be a list`,
		"run:\n  env:\n    A=hunter2":           `3: run.env cannot be a single value`,
		"run:\n  env: {A:hunter2}":              `2: "A:..." in run.env is not a name`,
		env + "A: hunter2":                      `4: "A" is already set in run.env, on line 3`,
		env + "PORT: hunter2":                   `4: run.env: PORT is set by Davit`,
		env + "1B: hunter2":                     `4: run.env: "1B" is not a variable's name`,
		env + `B: "hunter2\0"`:                  `4: run.env: the value of B has a NUL byte`,
		env + "B: {hunter2}":                    `4: run.env.B cannot be a map`,
		env + "B: *hunter2\n    C: d":           `4: a value that starts with *`,
		env + "B: !hunter2":                     `4: a value that starts with !`,
		env + "B: !!hunter2":                    `4: a value that starts with !`,
		env + "B: &hunter2":                     `4: a value that starts with &`,
		env + "B: @hunter2\n    C: d":           `4: this is not valid YAML`,
		env + "B: \"hunter2\n    C: d":          `4: a quote opens here`,
		env + "<<: hunter2":                     `4: only a map can be merged`,
		"run: &a {<<: *a}":                      `1: with its aliases expanded`,
		bomb + "]":                              `3: with its aliases expanded`,
	} {
		_, err := read(source)
		if fault.Reason(err) != fault.Invalid || !strings.HasPrefix(err.Error(), "davit.yaml:"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q:\n got %v\nwant davit.yaml:%s", source, err, want)
		}
	}
}

func TestFindingTheFile(t *testing.T) {
	fsys := fstest.MapFS{
		"none/index.html":  {},
		"both/davit.yaml":  {},
		"both/davit.yml":   {Data: []byte("junk")},
		"short/davit.yml":  {},
		"wrong/davit.yaml": {Data: []byte("junk")},
		"large/davit.yaml": {Data: []byte(strings.Repeat("\n", appfile.MaxSize+1))},
		"link/davit.yaml":  {Mode: fs.ModeSymlink, Data: []byte("absent")},
	}
	for _, dir := range []string{"", ".", "none", "both"} {
		if got, err := appfile.Read(fsys, dir); err != nil || !reflect.DeepEqual(got, spec.Config{}) {
			t.Errorf("%q: got %+v, %v", dir, got, err)
		}
	}
	for dir, want := range map[string]string{
		"short": "rename it to davit.yaml", "wrong": "wrong/davit.yaml:1: ", "large": "limit of 256 KiB", "link": "a link to no file",
	} {
		if _, err := appfile.Read(fsys, dir); fault.Reason(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a fault with %q", dir, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add("run: &a {<<: [*a], env: {? a : !!str 'b'}}\n---\n\t- \"")
	located := regexp.MustCompile(`^davit\.yaml(:[1-9]\d*: |: line | is over).+; `)
	f.Fuzz(func(t *testing.T, source string) {
		config, err := read(source)
		if err == nil {
			if err := config.Validate(); err != nil {
				t.Errorf("accepted a file for which %v", err)
			}
		} else if fault.Reason(err) == "" || !located.MatchString(err.Error()) {
			t.Errorf("%q is not a fault with a line and a remedy", err)
		}
	})
}
