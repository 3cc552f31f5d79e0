package appfile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	tabIndent   = regexp.MustCompile(`^[ -]*\t`)
	falseSpace  = regexp.MustCompile(`^[ -]*(\w+:)?\x{a0}`)
	idleIndent  = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
)

// document returns the root of the file's one document, or nil if it is empty.
func document(source string) (*yaml.Node, *mistake) {
	roots, err := documents(source)
	if err != nil {
		// YAML refuses tabs even on blank lines and before comments, where they mislead nobody.
		source = idleIndent.ReplaceAllString(source, "$1")
		roots, err = documents(source)
	}
	switch {
	case err != nil:
		return nil, explainSyntax(source)
	case len(roots) == 0:
		return nil, nil
	case len(roots) > 1:
		return nil, mistakef(roots[1].Line, "a second document starts here; remove the --- above it and merge the two")
	}
	return roots[0], nil
}

// documents returns the roots of the first two documents that are not empty.
func documents(source string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for stream := yaml.NewDecoder(strings.NewReader(source)); len(roots) < 2; {
		var doc yaml.Node
		if err := stream.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, slices.DeleteFunc(doc.Content, isNull)...)
	}
	return roots, nil
}

// explainSyntax finds the first line by which the file fails as the whole of it does. The parser
// itself names no line for some errors, and for others the start of the enclosing block.
func explainSyntax(source string) *mistake {
	lines := slices.Collect(strings.Lines(source))
	failure := func(count int) string {
		// With nothing on the first line, the parser's text does not vary with where the input ends.
		if _, err := documents("\n" + strings.Join(lines[:count], "")); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines))
	i := sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })

	switch problem := errorPrefix.ReplaceAllString(whole, ""); {
	case tabIndent.MatchString(lines[i]):
		return mistakef(i+1, "this line is indented with a tab; use spaces")
	case strings.HasPrefix(lines[i], "```"):
		return mistakef(i+1, "this line is a Markdown code fence; remove it")
	case strings.HasPrefix(problem, "unknown anchor"):
		// The parser's text quotes what may well be a password.
		return mistakef(i+1, "a value that starts with * names an anchor, and there is no such anchor; put the value in quotes")
	case strings.Contains(problem, "end of stream"):
		return mistakef(i+1, "a quote opens here and never closes; close it")
	default:
		return mistakef(i+1, "this is not valid YAML (%s); check the indentation, and put values that have punctuation in single quotes", problem)
	}
}

// hasFalseSpace reports whether a line has a no-break space where YAML needs a plain one, as text
// that is copied from a web page often does.
func hasFalseSpace(source string, line int) bool {
	lines := strings.Split(source, "\n")
	return line <= len(lines) && falseSpace.MatchString(lines[line-1])
}

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Tag == "!!null" && n.Style == 0
}
