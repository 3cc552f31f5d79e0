package spec_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
)

func variables(count int, value string) spec.Env {
	env := spec.Env{}
	for i := range count {
		env["V"+strconv.Itoa(i)] = value
	}
	return env
}

func TestEnvIsValidUpToItsLimits(t *testing.T) {
	largest := strings.Repeat("x", spec.MaxValueSize)
	for i, env := range []spec.Env{
		nil,
		{"_a.b-c": "$B\n", "port": "", strings.Repeat("A", 200): ""},
		variables(spec.MaxVariables, ""),
		variables(spec.MaxEnvSize/spec.MaxValueSize-1, largest),
	} {
		if err := env.Validate(); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestEnvErrorsQuoteNoValue(t *testing.T) {
	largest := strings.Repeat("hunter2.", spec.MaxValueSize/8)
	for want, env := range map[string]spec.Env{
		`"1A" is not`:        {"1A": "hunter2"},
		`"A B" is not`:       {"A B": "hunter2"},
		`AAA" is not`:        {strings.Repeat("A", 201): "hunter2"},
		"PORT is set":        {"PORT": "hunter2"},
		"A has a NUL":        {"A": "hunter2\x00", "B": "\x00"},
		"limit of 64 KiB":    {"A": largest + "x"},
		"limit of 256 KiB":   variables(spec.MaxEnvSize/spec.MaxValueSize, largest),
		"there are 501 vari": variables(spec.MaxVariables+1, "hunter2"),
	} {
		if err := env.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func TestPublicKeepsWhatBrowsersReceive(t *testing.T) {
	env := spec.Env{"VITE_URL": "a=b", "NEXT_PUBLIC_ID": "", "NEXT_KEY": "x", "INVITE_CODE": "x", "vite_url": "x"}
	if got, want := env.Public().List(), []string{"NEXT_PUBLIC_ID=", "VITE_URL=a=b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(env) != 5 {
		t.Errorf("Public left its receiver as %q", env)
	}
}
