package dotenv_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/dotenv"
	"davit.dev/davit/internal/fault"
)

func TestDialect(t *testing.T) {
	for source, want := range map[string]spec.Env{
		"":                                 {},
		"\n # A=1\n\t\n":                   {},
		"A=$2b$10$x${B}$(id)`id`":          {"A": "$2b$10$x${B}$(id)`id`"},
		"A=abc#def\nB=#fff\nC=a b\t# note": {"A": "abc#def", "B": "#fff", "C": "a b"},
		"A=\nB= # note\nC=''\nD=\"\"":      {"A": "", "B": "", "C": "", "D": ""},
		"  export\tA = b=c \nexport=1":     {"A": "b=c", "export": "1"},
		"export = 1\nexported=2":           {"export": "1", "exported": "2"},
		"A=1\nA=2\nPORT=3000":              {"A": "2", "PORT": "3000"},
		`A=it's "so" \n\`:                  {"A": `it's "so" \n\`},
		`A=' "$B" # \n\' # note`:           {"A": ` "$B" # \n\`},
		`A = "\n\r\t\"\\n \$B \d 'x' \\"`:  {"A": "\n\r\t\"\\n \\$B \\d 'x' \\"},
		"A=\"a\n# b\n\nC=d\"\nE='f\n g'\n": {"A": "a\n# b\n\nC=d", "E": "f\n g"},
		"A='a\r\nb'\r\nC=d\r\n":            {"A": "a\nb", "C": "d"},
		"\ufeffA=1\n\ufeffB\u00a0=\u00a0é": {"A": "1", "B": "é"},
		"\xff\xfeA\x00=\x001\x00":          {"A": "1"},
	} {
		if got, err := dotenv.Parse(".env", []byte(source)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q:\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func TestMistakesNameTheirLineAndNoValue(t *testing.T) {
	for source, want := range map[string]string{
		"A='1\n2'\n\nhunter2":                 ".env:4: this line is not NAME=value",
		"A: hunter2":                          ".env:1: this line is not NAME=value",
		"export A":                            ".env:1: this line is not NAME=value",
		"KEY=-----BEGIN\nhunter2+/==":         ".env:2: what comes before",
		"=hunter2":                            ".env:1: this line is not NAME=value",
		"\nA=\"hunter2\\\"\nB=c\\":            ".env:2: the value of A has no closing quote",
		"A='hunter2\nB='c'":                   ".env:1: the value of A goes on after",
		`A="a"#hunter2`:                       ".env:1: the value of A goes on after",
		"A=1\nB=hunter2\xe9":                  ".env: line 2 is not UTF-8",
		"A=" + strings.Repeat("hunter2", 1e4): ".env:1: the value of A is over the limit of 64 KiB",
		strings.Repeat("#", dotenv.MaxSize+1): ".env is over the limit of 1 MiB",
	} {
		_, err := dotenv.Parse(".env", []byte(source))
		if fault.Reason(err) == "" || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q:\n got %v\nwant %s", source, err, want)
		}
	}
}

// FuzzParse checks that whatever is read can be written out and read again.
func FuzzParse(f *testing.F) {
	f.Add([]byte("export A = b#c # d\r\nB='e\nf'\nC=\"\\\"\\n\\x\""))
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, data []byte) {
		env, err := dotenv.Parse(".env", data)
		if err != nil {
			if fault.Reason(err) == "" || !strings.HasPrefix(err.Error(), ".env") {
				t.Errorf("%q is not a fault that names the file", err)
			}
			return
		}
		var written []byte
		for name, value := range env {
			written = fmt.Appendf(written, "%s=\"%s\"\n", name, escape.Replace(value))
		}
		if again, err := dotenv.Parse(".env", written); len(written) <= dotenv.MaxSize && (err != nil || !maps.Equal(again, env)) {
			t.Errorf("%q came back as %q, %v", env, again, err)
		}
	})
}
