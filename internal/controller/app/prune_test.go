package app

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "davit.dev/davit/api/v1"
)

// history makes Build N, and Release N of it, for the Nth letter: healthy, failed, a Build that is
// still running, or one that broke. The newest is first.
func history(letters string) (builds []v1.Build, releases []v1.Release) {
	settled := func(kind string) v1.Progress {
		return v1.Progress{Conditions: []metav1.Condition{{Type: kind, Status: metav1.ConditionTrue}}}
	}
	for i, letter := range letters {
		var b v1.Build
		var r v1.Release
		n := strconv.Itoa(i)
		b.Name, b.Spec.Inputs.Secret, r.Name, r.Spec.Build, r.Spec.Secret = n, "b"+n, n, n, "r"+n
		switch letter {
		case 'h', 'f':
			b.Status.Progress = settled(v1.ConditionReady)
			r.Status.Progress = settled(map[rune]string{'h': v1.ConditionReady, 'f': v1.ConditionStalled}[letter])
			releases = append(releases, r)
		case 'b':
			b.Status.Progress = settled(v1.ConditionStalled)
		}
		builds = append(builds, b)
	}
	return builds, releases
}

func TestWhatAnAppKeeps(t *testing.T) {
	names := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), "") }
	for name, c := range map[string]struct{ history, serving, pinned, build, releases, builds string }{
		"the newest, and two spare Builds":  {"hhhhhh", "0", "0", "0", "01", "0123"},
		"a way back past failed deploys":    {"fffffhhh", "5", "5", "0", "0156", "012356"},
		"whatever has or is to get traffic": {"hhhhhhh", "5", "6", "0", "0156", "012356"},
		"a running Build":                   {"bbbbrh", "5", "5", "0", "5", "01245"},
		"an old Build that is chosen again": {"hhhhhh", "0", "0", "5", "01", "01235"},
	} {
		app := new(v1.App)
		app.Status.Traffic, app.Spec.Traffic, app.Status.Build = []v1.Traffic{{Release: c.serving}}, []v1.Traffic{{Release: c.pinned}}, c.build
		builds, releases := history(c.history)
		got := retain(app, builds, releases, 2)
		secrets := strings.ReplaceAll(c.builds, "", "b")[:2*len(c.builds)] + strings.ReplaceAll(c.releases, "", "r")[:2*len(c.releases)]
		if names(got.releases) != c.releases || names(got.builds) != c.builds || names(got.secrets) != secrets {
			t.Errorf("%s: kept Releases %s, Builds %s and Secrets %s", name, names(got.releases), names(got.builds), names(got.secrets))
		}
	}
}
