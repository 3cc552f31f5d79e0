package app

import (
	"testing"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
)

// A change to one of these hashes rebuilds or restarts every app when a server is upgraded.
func TestHashesAreTheSameInEveryVersion(t *testing.T) {
	p := &pass{Reconciler: &Reconciler{Config: Config{HashKey: []byte("key")}}, app: new(v1.App)}
	p.app.UID = "uid"
	for want, got := range map[string]string{
		"c3cb0b4530d992a8": hash(v1.Source{Git: &v1.GitSource{URL: "https://example.com/shop.git", Ref: "main"}, Dir: "."}),
		"ae7410a6ae6526ad": hash(spec.Config{
			Framework: "go", Build: spec.Build{Command: "make", Env: spec.Env{"B": "2", "A": "1"}},
			Run: spec.Run{Command: "./shop"}, Serving: spec.Serving{Type: "native"},
		}),
		"b168bfd42978f52b": p.keyedHash(spec.Env{"B": "2", "A": "1"}),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
