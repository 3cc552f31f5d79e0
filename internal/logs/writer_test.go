package logs_test

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"davit.dev/davit/internal/logs"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, s *logs.Store, name string, secrets ...string) *logs.Writer {
	t.Helper()
	w, err := s.Writer(name, "web", secrets)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func write(t testing.TB, w io.Writer, text string) {
	t.Helper()
	if n, err := io.WriteString(w, text); n != len(text) || err != nil {
		t.Errorf("wrote %d of %d bytes: %v", n, len(text), err)
	}
}

func read(t testing.TB, s *logs.Store, name string, tail int) []string {
	t.Helper()
	var texts []string
	must(t, s.Read(t.Context(), name, logs.Options{Tail: tail}, func(lines []logs.Line) error {
		for _, line := range lines {
			texts = append(texts, line.Text)
		}
		return nil
	}))
	return texts
}

func expect(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines, want %d:\n%.60q\n%.60q", len(got), len(want), got[:min(len(got), 40)], want[:min(len(want), 40)])
	}
}

// logged returns the lines that output becomes when it is written size bytes at a time.
func logged(t testing.TB, output string, size int, secrets ...string) []string {
	t.Helper()
	s := logs.NewStore(t.TempDir())
	w := open(t, s, "run", secrets...)
	for piece := range slices.Chunk([]byte(output), size) {
		write(t, w, string(piece))
	}
	must(t, w.Close())
	return read(t, s, "run", 0)
}

func TestOutputBecomesPlainLines(t *testing.T) {
	full := strings.Repeat("x", logs.MaxLineSize)
	for output, want := range map[string][]string{
		"":                         nil,
		"a\n\n\tb \nunfinished":    {"a", "", "\tb ", "unfinished"},
		"a\r\n\r\nb\r\r\n":         {"a", "", "b"},
		"\r10%\r\x1b[K20%\rdone\n": {"10%", "20%", "done"},
		"\x1b[1;31mred\x1b[0m\x1b(B\x1b7\x1b[?25h": {"red"},
		"\x1b]8;;url\x1b\\link\x1b]0;title\a!":     {"link!"},
		"a\x1b]unended\nb\x1b[\nc\x1bé":            {"a", "b", "cé"},
		"a\x00\a\b\x7f\u009bb":                     {"ab"},
		"caf\xe9 🚢 \xf0\x9f":                       {"caf\ufffd 🚢 \ufffd"},
		full + "\n" + full + "y":                   {full, full, "y"},
		full[1:] + "é":                             {full[1:], "é"},
	} {
		for _, size := range []int{1 + len(output)/1000, 1 << 20} {
			expect(t, logged(t, output, size), want...)
		}
	}
}

func TestSecretsAreMasked(t *testing.T) {
	pad, huge := strings.Repeat("x", logs.MaxLineSize-4), strings.Repeat("0123456789", 4000)
	for name, c := range map[string]struct {
		secrets []string
		output  string
		want    []string
	}{
		"each time":         {[]string{"hunter22"}, "a hunter22hunter22 b\n", []string{"a ****** b"}},
		"too short":         {[]string{"hunter2", "", "        "}, "hunter2         .\n", []string{"hunter2         ."}},
		"near miss":         {[]string{"hunter22"}, "hunter2\nhunt", []string{"hunter2", "hunt"}},
		"overlapping":       {[]string{"abcdefgh", "efghijkl", "abcdefghi"}, "<abcdefghijkl>", []string{"<***>"}},
		"saved with an end": {[]string{"hunter22\r\n"}, "hunter22\nb", []string{"***", "b"}},
		"coloured":          {[]string{"hunter22"}, "hun\x1b[1mter22", []string{"***"}},
		"not UTF-8":         {[]string{"hunter\xff\x0122"}, "<hunter\xff\x0122>", []string{"<***>"}},
		"many lines":        {[]string{"first line\r\nab==\r\nlast line"}, "<first line\nab==\nlast line>\nlast line\n", []string{"<***>", "***"}},
		"short lines":       {[]string{"abc\ndef\nghi"}, "abc\ndef\nghi\nabc\n", []string{"***", "abc"}},
		"cut short":         {[]string{"hunter22-and-more"}, "<hunter22-and", []string{"<***"}},
		"across a split":    {[]string{"hunter22"}, pad + "hunter22ab", []string{pad + "***a", "b"}},
		"over a line long":  {[]string{huge}, "<" + huge + ">", []string{"<***>"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1 + len(c.output)/1000, 1 << 20} {
				expect(t, logged(t, c.output, size, c.secrets...), c.want...)
			}
		})
	}
}

func TestTailIsTheWritersOwnLastLines(t *testing.T) {
	s := logs.NewStore(t.TempDir())
	w := open(t, s, "run", "hunter22")
	write(t, w, strings.Repeat("old\n", 100)+"new\nkey hunter22")
	write(t, open(t, s, "run"), "other\n")
	expect(t, w.Tail(3), "old", "new", "key ***")
	expect(t, w.Tail(-1))

	must(t, w.Close())
	expect(t, w.Tail(1000), append(slices.Repeat([]string{"old"}, logs.MaxTail-2), "new", "key ***")...)
	if _, err := w.Write([]byte("late")); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a write after Close: got %v", err)
	}
}

func FuzzWriter(f *testing.F) {
	f.Add("a\x1b[1m hunter22\r\n\xf0\x9f\x9a", "hunter22", uint8(2))
	f.Add("aaaaaaaaaaaa\nb\naaaaaaaaa", "aaaaaaaa\nb", uint8(0))
	f.Fuzz(func(t *testing.T, output, secret string, size uint8) {
		lines := logged(t, output, int(size)+1, secret)
		expect(t, lines, logged(t, output, len(output)+1, secret)...)
		for _, line := range lines {
			if len(line) > logs.MaxLineSize || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
				t.Errorf("%q is not a plain line", line)
			}
			if len(strings.TrimSpace(secret)) >= logs.MinSecretSize && !strings.Contains(secret, "*") && utf8.ValidString(secret) && strings.Contains(line, secret) {
				t.Errorf("%q has the secret", line)
			}
		}
	})
}

func BenchmarkWriteLine(b *testing.B) {
	w := open(b, logs.NewStore(b.TempDir()), "run", "hunter22", "postgres://app:hunter22@db/app")
	for b.Loop() {
		write(b, w, "GET /products/1234?page=2 200 in 12 ms, 5120 bytes to 192.0.2.1\n")
	}
}
