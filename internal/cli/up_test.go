package cli_test

import (
	"os"
	"strings"
	"testing"
)

func TestUpChecksEverythingBeforeItStarts(t *testing.T) {
	data := t.TempDir()
	for _, tc := range []struct {
		flags, stdin string
		status       int
		message      string
	}{
		{"--keep 1", "", 2, "from 2 up"},
		{"--build-timeout 0", "", 2, "no build could finish"},
		{"--domain *.example.com", "", 2, "is not a domain"},
		{"-e A=1", "", 2, "there is no source"},
		{"missing", "", 1, "cannot read missing"},
		{"--config -", "keep: 3\nlsten: :80", 1, `line 2: unknown key "lsten"; did you mean listen?`},
	} {
		args := append([]string{"up", "--data", data, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, strings.Fields(tc.flags)...)
		run(t.Context(), tc.stdin, args...).want(t, tc.status, "", tc.message)
	}
	if entries, err := os.ReadDir(data); err != nil || len(entries) > 0 {
		t.Errorf("the data directory holds %v (%v)", entries, err)
	}
}
