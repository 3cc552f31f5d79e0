package console_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"davit.dev/davit/internal/cli/console"
)

func TestPrintableKeepsOnlyText(t *testing.T) {
	for in, want := range map[string]string{
		"café ✓\tok\n":                     "café ✓\tok\n",
		"\x1b[1;31mred\x1b[0m":             "red",
		"\x1b]0;title\aafter":              "after",
		"\x1b]8;;http://a.test\x1b\\link":  "link",
		"over\rwritten\b\a\x7f":            "overwritten",
		"\u009b2J \u202eright to left\x1b": "2J right to left",
		"\x9b2J":                           "\ufffd2J",
	} {
		if got := console.Printable(in); got != want {
			t.Errorf("Printable(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzPrintable(f *testing.F) {
	f.Add("\x1b\x1b[0m[2J\xc2\x1b[m\x9b")
	f.Fuzz(func(t *testing.T, in string) {
		got := console.Printable(in)
		control := strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if control || !utf8.ValidString(got) {
			t.Errorf("Printable(%q) = %q", in, got)
		}
	})
}

// deploy shows a run of stages that ends in failure, on the test's own clock.
func deploy(t *testing.T, mode console.Mode) string {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		c := console.New(&out, mode)
		p := c.Begin()
		p.Stage("Uploading")
		p.Detail("1 MiB")
		time.Sleep(2500 * time.Millisecond)
		p.Detail("2 MiB")
		p.Stage("Building")
		p.Output([]string{"\x1b[2Jone\ntwo"})
		fmt.Fprintln(c, "level=INFO")
		time.Sleep(250 * time.Millisecond)
		p.End(errors.New("failed"))
	})
	return out.String()
}

func TestPlainProgressIsWholeLines(t *testing.T) {
	want := `Uploading...
Uploading: 2 MiB
Uploading: done in 2.5s (2 MiB)
Building...
  | one
  | two
level=INFO
Building: stopped after 250ms
`
	if got := deploy(t, console.Plain); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLiveProgressLeavesNoSpinnerBehind(t *testing.T) {
	out := deploy(t, console.Live)
	if !strings.Contains(out, "⠙ Building 100ms") || strings.Contains(out, "\x1b[0m") {
		t.Errorf("want a spinner and no colour in %q", out)
	}
	var screen strings.Builder
	for line := range strings.Lines(out) {
		screen.WriteString(console.Printable(line[strings.LastIndex(line, "\r")+1:]))
	}
	if want := "✓ Uploading 2.5s (2 MiB)\n  | one\n  | two\nlevel=INFO\n✗ Building 250ms\n"; screen.String() != want {
		t.Errorf("the screen is\n%s\nwant\n%s", &screen, want)
	}
}

func TestACellCannotBreakItsTable(t *testing.T) {
	got := console.Table([][]string{{"APP", "NOTE", "URL"}, {"a\tb\nc", "", "\x1b[31mx"}})
	if want := "APP    NOTE  URL\na b c  -     x\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
