package spec_test

import (
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
)

func TestDomainsAndRedirectsAreChecked(t *testing.T) {
	domains := func(d ...spec.Domain) []spec.Domain { return d }
	for want, serving := range map[string]spec.Serving{
		"":                   {Domains: domains("a.test"), Redirects: []spec.Redirect{{From: "www.a.test", To: "a.test"}}},
		`"*.a.test" is not`:  {Domains: domains("*.a.test")},
		`"192.0.2.1" is not`: {Domains: domains("192.0.2.1")},
		"listed twice":       {Domains: domains("a.test", "a.test")},
		"a private app":      {Domains: domains("a.test"), Private: new(true)},
		"already a domain":   {Domains: domains("a.test"), Redirects: []spec.Redirect{{From: "a.test", To: "b.test"}}},
		"redirected too":     {Redirects: []spec.Redirect{{From: "a.test", To: "b.test"}, {From: "b.test", To: "a.test"}}},
	} {
		if err := (spec.Config{Serving: serving}).Validate(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSizesAndCores(t *testing.T) {
	for size, want := range map[spec.Size]int64{"512Mi": 512 << 20, "1.5GiB": 3 << 29, "2G": 2e9, "512": 0, "-1Mi": 0} {
		if got := size.Bytes(); got != want || (size.Validate() == nil) != (want > 0) {
			t.Errorf("%s: got %d, %v", size, got, size.Validate())
		}
	}
	for cores, want := range map[spec.Cores]float64{"2": 2, "0.5": 0.5, "250m": 0.25, "half": 0} {
		if got := cores.Value(); got != want || (cores.Validate() == nil) != (want > 0) {
			t.Errorf("%s: got %g, %v", cores, got, cores.Validate())
		}
	}
}
