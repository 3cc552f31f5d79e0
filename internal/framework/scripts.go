package framework

import (
	"regexp"
	"slices"
	"strings"
)

// Limits on the scripts that a start script calls. A call past them is left to the package manager.
const (
	maxExpansions   = 32
	maxExpandedSize = 16 << 10
)

var (
	// plainNode matches a script that runs Node and means the same with no shell.
	plainNode = regexp.MustCompile(`^node([ \t]+[\w@%+=:,./-]+)+$`)

	// simpleCommand matches the text between a shell's operators.
	simpleCommand = regexp.MustCompile(`(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|()\n'"\\])+`)

	// managerCall splits a command into the variables that it sets, a package manager, its verb,
	// what it is asked to run, and the arguments.
	managerCall = regexp.MustCompile(`^((?:(?:cross-env|env|\w+=(?:'[^']*'|"[^"]*"|[^\s'"])*)\s+)*)` +
		`(npm|pnpm|yarn|bun|npx)\s+(?:(?:-s|--silent)\s+)?(?:(run|run-script|exec)\s+)?(?:(?:-s|--silent)\s+)?(\w[\w:./-]*)(\s.*)?$`)

	// delegation matches a script that hands over to the members of a workspace.
	delegation = regexp.MustCompile(`\b(turbo|lerna|nx)\s|\byarn\s+workspaces?\s|\b(npm|pnpm|yarn|bun)\s([^;&|]*\s)?(-w|-ws|-r|-F|-C|--workspaces?|--filter|--recursive|--prefix|--cwd|--dir)\b`)
)

// startScript returns what "npm start" would run, or nil. Leaving the package manager out saves its
// start-up time and memory, and lets signals reach the app.
func (a *app) startScript() Command {
	if a.pkg.script("start") == "" {
		return nil
	}
	e := expansion{pkg: a.pkg}
	script := e.script("start", "")
	if plainNode.MatchString(script) {
		return strings.Fields(script)
	}
	return shell(script)
}

// An expansion replaces the calls of a package manager in a package's scripts with what they run.
type expansion struct {
	pkg   packageJSON
	count int
	// active are the scripts that are being expanded, to which a call would be a cycle.
	active []string
}

// script returns the text that runs a script with arguments, after its "pre" script.
func (e *expansion) script(name, args string) string {
	e.count++
	e.active = append(e.active, name)
	defer func() { e.active = e.active[:len(e.active)-1] }()
	script := e.text(e.pkg.script(name) + args)
	if before := e.pkg.script("pre" + name); before != "" {
		return "(" + e.text(before) + "\n) || exit\n" + script
	}
	return script
}

func (e *expansion) text(script string) string {
	return simpleCommand.ReplaceAllStringFunc(script, func(padded string) string {
		command := strings.TrimSpace(padded)
		return strings.Replace(padded, command, e.command(command, command == script), 1)
	})
}

// command expands one simple command, which may be alone in its script.
func (e *expansion) command(command string, alone bool) string {
	m := managerCall.FindStringSubmatch(command)
	if m == nil || e.count >= maxExpansions || delegation.MatchString(command) {
		return command
	}
	variables, manager, verb, name, args := m[1], m[2], m[3], m[4], m[5]
	if rest, ok := strings.CutPrefix(strings.TrimSpace(args), "-- "); ok {
		args = " " + rest
	} else if manager == "npm" && strings.HasPrefix(strings.TrimSpace(args), "-") {
		return command // These options are npm's own.
	}
	_, installed := e.pkg.requirements()[name]
	switch {
	case e.pkg.script(name) != "" && manager != "npx" && verb != "exec":
		if slices.Contains(e.active, name) {
			return command
		}
		script := e.script(name, args)
		if len(script) > maxExpandedSize {
			return command
		}
		if variables == "" && alone {
			return script
		}
		// A shell of its own keeps a script's cd, exit and operators to itself.
		return variables + "sh -c '" + strings.ReplaceAll(script, "'", `'\''`) + "'"
	case manager == "npx" && installed, (manager == "pnpm" || manager == "yarn") && !managerVerbs.MatchString(name):
		return variables + name + args
	}
	return command
}

// managerVerbs matches what pnpm and Yarn do themselves, rather than look for among programs.
var managerVerbs = regexp.MustCompile(`^(install|i|add|dlx|rebuild|run|exec)$`)
