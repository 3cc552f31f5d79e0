package spec_test

import (
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]struct{ app, namespace bool }{
		"a": {true, true}, "2-shop-eu": {true, true}, "davit": {false, true},
		"": {}, "a--b": {}, "-a": {}, "a-": {}, "Shop": {}, "a.b": {}, "a/b": {}, "a\n": {},
		strings.Repeat("a", spec.MaxNameLength):   {true, true},
		strings.Repeat("a", spec.MaxNameLength+1): {false, true},
		strings.Repeat("a", 63):                   {false, true},
		strings.Repeat("a", 64):                   {},
	} {
		if err := spec.ValidateName(name); (err == nil) != want.app {
			t.Errorf("%q as an app's name: got %v", name, err)
		}
		if err := spec.ValidateNamespace(name); (err == nil) != want.namespace {
			t.Errorf("%q as a namespace: got %v", name, err)
		}
	}
}
