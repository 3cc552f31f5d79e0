package source_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/testenv"
)

func TestGitURLs(t *testing.T) {
	for _, c := range []struct {
		url          string
		isURL, local bool
		redacted     string
	}{
		{"https://example.com/a.git", true, false, "https://example.com/a.git"},
		{"https://token@example.com/a", true, false, "https://***@example.com/a"},
		{"https://me:p/a#s@s@example.com/a?key=1", true, false, "https://***@example.com/a?***"},
		{"git@example.com:a/b.git", true, false, "git@example.com:a/b.git"},
		{"ssh://git@example.com/a", true, false, "ssh://git@example.com/a"},
		{"ssh://git:pass@example.com/a", true, false, "ssh://***@example.com/a"},
		{" FILE:///srv/a@b", true, true, "FILE:///srv/a@b"},
		{"/srv/a.git", false, true, "/srv/a.git"},
		{"./a.b:c", false, true, "./a.b:c"},
		{"site", false, true, "site"},
	} {
		if isURL, local, redacted := source.IsGitURL(c.url), source.IsLocalGit(c.url), source.Redact(c.url); isURL != c.isURL || local != c.local || redacted != c.redacted {
			t.Errorf("%q gave %v, %v, %q", c.url, isURL, local, redacted)
		}
	}
}

func TestFetchRefusesBadArgumentsWithoutRunningGit(t *testing.T) {
	const url = "https://example.invalid/a"
	for _, g := range []source.Git{
		{},
		{URL: "--upload-pack=x"},
		{URL: "ext::x"},
		{URL: "ssh://-oX=y/a"},
		{URL: "ssh://-o@example.invalid/a"},
		{URL: "ftp://example.invalid/a"},
		{URL: url + "\nb"},
		{URL: "https://me:1/hunter2@example.invalid/a"},
		{URL: "me:hunter2@example.invalid/a"},
		{URL: url, Ref: "--help"},
		{URL: url, Ref: "a:b"},
		{URL: url, Ref: "*"},
	} {
		_, _, err := newStore(t).Fetch(t.Context(), g, func(_ context.Context, args []string, _ string, _ []string, _ io.Writer) error {
			t.Fatalf("%+v ran %q", g, args)
			return nil
		})
		if fault.Reason(err) != fault.Invalid || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", g, err)
		}
	}
}

// FuzzGitURL runs no program: it looks at what git would have been given.
func FuzzGitURL(f *testing.F) {
	testenv.Tool(f, "git")
	for _, seed := range []string{"https://u:p@h/a", "git@h:a", "file:///a", "a/b", "ext::a", "-a", "ssh://[::1]:22/a", "h://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		_, _, err := newStore(t).Fetch(t.Context(), source.Git{URL: url}, func(_ context.Context, args []string, _ string, env []string, _ io.Writer) error {
			if args[1] != "fetch" {
				return nil
			}
			if given := args[len(args)-2]; given[0] == '-' || slices.Contains(env, "GIT_ALLOW_PROTOCOL=file") && !source.IsLocalGit(url) {
				t.Errorf("%q became %q, with %q", url, given, env)
			}
			return errors.ErrUnsupported
		})
		if err == nil {
			t.Error("a fetch that failed gave no error")
		}
	})
}
