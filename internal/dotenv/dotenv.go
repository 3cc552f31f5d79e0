// Package dotenv reads files of environment variables, such as .env.
//
// Each variable is NAME=value on a line of its own, and nothing in a value is ever expanded:
//
//	# A comment starts a line, or follows white space.
//	export HASH = $2b$10$abc#def  # "export" and the spaces around "=" are ignored
//	LITERAL='single quotes keep \n as it is'
//	ESCAPED="double quotes know \n, \r, \t, \" and \\, and keep any other backslash"
//	KEY="either kind of quote
//	may span lines"
//
// A quote counts only at the start of a value. A value without quotes loses the white space around
// it. A name that is repeated takes its last value. The file may be UTF-8 or UTF-16, and any line
// ending reads as a line feed.
package dotenv

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// MaxSize bounds a file, in bytes.
const MaxSize = 1 << 20

var (
	assignment = regexp.MustCompile(`^(?:export[\t\pZ]+)?([^=\t\pZ]+)[\t\pZ]*=`)
	comment    = regexp.MustCompile(`[\t\pZ]#`)
	escapes    = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`)
)

// Parse returns the variables in data. A mistake is a fault that gives name and a line, and never
// quotes a value. Whether an app may have them all, PORT for one, is left to [spec.Env.Validate].
func Parse(name string, data []byte) (spec.Env, error) {
	if len(data) > MaxSize {
		return nil, fault.Errorf(fault.TooLarge, "%s is over the limit of %d MiB; check that it is a file of variables", name, MaxSize>>20)
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	env := spec.Env{}
	for rest := source; ; {
		if rest = strings.TrimLeftFunc(rest, isBlank); rest == "" {
			return env, nil
		}
		after, err := statement(rest, env)
		if err != nil {
			line := 1 + strings.Count(source[:len(source)-len(rest)], "\n")
			return nil, fault.Errorf(fault.Invalid, "%s:%d: %w", name, line, err)
		}
		rest = after
	}
}

// isBlank also passes the byte order mark that joining two files leaves in the middle.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// statement reads the comment or the variable that s starts with, and returns what follows it.
func statement(s string, env spec.Env) (string, error) {
	line, rest, _ := strings.Cut(s, "\n")
	if line[0] == '#' {
		return rest, nil
	}
	// A bad line is not quoted at all: it may be the middle of a key that lacks its quotes.
	match := assignment.FindStringSubmatch(line)
	if match == nil {
		return "", errors.New("this line is not NAME=value; correct it, start it with # if it is a comment, or put a value of several lines in quotes")
	}
	name := match[1]
	if name != "PORT" && (spec.Env{name: ""}).Validate() != nil {
		return "", errors.New(`what comes before "=" is not a variable's name; use up to 200 letters, digits and underscores, with no digit first`)
	}

	value := line[len(match[0]):]
	if bare := strings.TrimLeftFunc(value, unicode.IsSpace); strings.HasPrefix(bare, `"`) || strings.HasPrefix(bare, "'") {
		var err error
		if value, rest, err = quoted(s[len(line)-len(bare):]); err != nil {
			return "", fmt.Errorf("the value of %s %w", name, err)
		}
	} else {
		value = uncommented(value)
	}
	if len(value) > spec.MaxValueSize {
		return "", fmt.Errorf("the value of %s is over the limit of %d KiB; put it in a file", name, spec.MaxValueSize>>10)
	}
	env[name] = value
	return rest, nil
}

// quoted reads the quoted value that s starts with, and returns the lines that follow it.
func quoted(s string) (value, rest string, err error) {
	quote, end := s[0], 1
	for ; end < len(s) && s[end] != quote; end++ {
		if quote == '"' && s[end] == '\\' {
			end++
		}
	}
	if end >= len(s) {
		return "", "", fmt.Errorf("has no closing quote; end it with %c", quote)
	}
	trailer, rest, _ := strings.Cut(s[end+1:], "\n")
	if uncommented(trailer) != "" {
		return "", "", errors.New(`goes on after its closing quote; check that the quote is closed, and write one inside it as \" within double quotes`)
	}
	if value = s[1:end]; quote == '"' {
		value = escapes.Replace(value)
	}
	return value, rest, nil
}

func uncommented(s string) string {
	if at := comment.FindStringIndex(s); at != nil {
		s = s[:at[0]]
	}
	return strings.TrimSpace(s)
}
