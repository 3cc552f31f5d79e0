package cli

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/dotenv"
	"davit.dev/davit/internal/fault"
)

const envFileUsage = "a `file` of NAME=VALUE lines, or - for standard input (repeatable)"

// gatherEnv returns the variables of files, a later one winning, under those of assignments.
func (p *program) gatherEnv(what string, assignments, files []string) (spec.Env, error) {
	given, err := parseAssignments(what, assignments)
	if err != nil {
		return nil, err
	}
	if err := checkStdinOnce(files); err != nil {
		return nil, err
	}
	var env spec.Env
	for _, name := range files {
		more, err := p.readEnvFile(name)
		if err != nil {
			return nil, err
		}
		env = more.Over(env)
	}
	env = given.Over(env)
	return env, env.Validate()
}

func (p *program) readEnvFile(name string) (spec.Env, error) {
	data, err := p.read(name, dotenv.MaxSize)
	if err != nil {
		return nil, err
	}
	env, err := dotenv.Parse(inputName(name), data)
	if err != nil {
		return nil, err
	}
	if _, ok := env["PORT"]; ok { // Most files written for a laptop have one.
		delete(env, "PORT")
		p.console.Say("Note: " + inputName(name) + " sets PORT, which is left out: Davit chooses the port and passes it in $PORT")
	}
	if err := env.Validate(); err != nil {
		return nil, fault.Errorf(fault.Invalid, "%s: %w", inputName(name), err)
	}
	return env, nil
}

// parseAssignments reads NAME=VALUE arguments, and takes the value of a bare NAME from the
// environment. A malformed one may be a secret on its own, so errors give its place: "the 2nd -e".
func parseAssignments(what string, assignments []string) (spec.Env, error) {
	env := spec.Env{}
	for i, assignment := range assignments {
		which := fmt.Sprintf("the %s %s", humanize.Ordinal(i+1), what)
		name, value, ok := strings.Cut(assignment, "=")
		if !isVariableName(name) {
			return nil, usagef("%s does not start with a variable's name; write NAME=VALUE, with letters, digits and underscores in NAME", which)
		}
		if !ok {
			if value, ok = os.LookupEnv(name); !ok {
				return nil, usagef(`%s has no "=" and names nothing in your environment; write NAME=VALUE, or export NAME first`, which)
			}
		}
		if !utf8.ValidString(value) { // JSON would alter it in silence.
			return nil, usagef("the value of %s is not UTF-8 text; encode it, for example as base64", name)
		}
		env[name] = value
	}
	return env, asUsage(env.Validate())
}

// isVariableName judges only the spelling: PORT is a name, though no app may set it.
func isVariableName(name string) bool {
	return name == "PORT" || spec.Env{name: ""}.Validate() == nil
}
