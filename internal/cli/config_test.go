package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestFlagsBeatTheConfigurationFile(t *testing.T) {
	var opts deployOptions
	flags := opts.flags()
	if err := flags.Parse([]string{"--name", "given"}); err != nil {
		t.Fatal(err)
	}
	const file = "\ufeff# Ours.\r\nname: filed\r\nref: 1.10\r\nenv: [A=1, 'B=2,3']\r\nrebuild: true\r\nsleep-after: 0\r\n"
	p := &program{stdin: strings.NewReader(file)}
	if err := p.loadConfig(stdinName, flags); err != nil {
		t.Fatal(err)
	}
	if opts.name != "given" || opts.ref != "1.10" || !slices.Equal(opts.env, []string{"A=1", "B=2,3"}) || !opts.rebuild || opts.sleepAfter != "0s" {
		t.Errorf("got %+v", opts)
	}
}

func TestAMistakeInTheConfigurationFileHasALine(t *testing.T) {
	for content, want := range map[string]string{
		"name: a\n\ndozeAfter: 1s": `line 3: unknown key "dozeAfter"; did you mean doze-after?`,
		"name: a\n---\nname: b":    "line 3: name is already set on line 1",
		"doze-after: soon":         `line 1: doze-after: "soon" is not a length of time`,
		"rebuild: maybe":           "line 1: rebuild: this is a switch",
		"name: [a, b]":             "line 1: name: this cannot be the flag's value",
		"name:":                    "line 1: name: this cannot be the flag's value",
		"env: {A: hunter2}":        "write a list of values",
		"- name":                   "line 1 is not a key and a value",
		"name: a\nref: b: c":       "line 2",
	} {
		err := configure(new(deployOptions).flags(), content)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzConfigure(f *testing.F) {
	f.Add("name: &n shop\nenv: [*n, A=1]\n---\n")
	f.Fuzz(func(t *testing.T, content string) {
		flags := new(deployOptions).flags()
		if configure(flags, content) != nil {
			return
		}
		flags.VisitAll(func(flag *pflag.Flag) {
			if !flag.Changed && flag.Value.String() != flag.DefValue {
				t.Errorf("%s was altered but is not marked as set", flag.Name)
			}
		})
	})
}
