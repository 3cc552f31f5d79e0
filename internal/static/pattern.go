package static

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
)

// Limits on each of _redirects and _headers.
const (
	maxRuleFileBytes = 1 << 20
	maxLineBytes     = 8 << 10
	// maxPatterns bounds the rules that must be tried one by one.
	maxPatterns     = 1000
	maxPatternBytes = 1000
	// maxMatchBytes is the longest path that a rule with a * or a placeholder matches.
	maxMatchBytes = 4 << 10
)

var placeholder = regexp.MustCompile(`:[A-Za-z]\w*`)

// pattern matches paths, with or without their last slash.
type pattern struct {
	// prefix begins every match. It is the whole of it if rest is nil.
	prefix string
	rest   *regexp.Regexp
}

func parsePattern(s string) (pattern, error) {
	switch {
	case !strings.HasPrefix(s, "/"):
		return pattern{}, fmt.Errorf("%.100q is not a path, and a rule cannot depend on the host; begin it with /", s)
	case len(s) > maxPatternBytes:
		return pattern{}, fmt.Errorf("the path is over the limit of %d bytes; shorten it", maxPatternBytes)
	case strings.ContainsAny(s, "?#"):
		return pattern{}, errors.New("a rule cannot match a query or a fragment; give only the path")
	case strings.Count(s, "*") > 1:
		return pattern{}, errors.New("the path has more than one *; use a :placeholder for the others")
	}
	s = strings.TrimSuffix(s, "/")
	var p pattern
	var expr strings.Builder
	for s != "" {
		literal, wildcard, rest := cutWildcard(s)
		literal, err := url.PathUnescape(literal)
		if err != nil {
			return pattern{}, errors.New("the path has a stray %; write it as %25")
		}
		if expr.Len() == 0 {
			p.prefix = literal
		} else {
			expr.WriteString(regexp.QuoteMeta(literal))
		}
		expr.WriteString(wildcard)
		s = rest
	}
	if expr.Len() == 0 {
		return p, nil
	}
	var err error
	if p.rest, err = regexp.Compile("(?s)^" + expr.String() + "/?$"); err != nil {
		return pattern{}, errors.New("the path is not UTF-8 once unescaped; correct its % escapes")
	}
	return p, nil
}

// cutWildcard splits s around its first * or placeholder, which it returns as a regular expression.
func cutWildcard(s string) (before, expr, after string) {
	for i := range len(s) {
		switch rest := s[i:]; {
		case rest == "/*":
			return s[:i], "(?:/(?P<splat>.*))?", ""
		case rest[0] == '*':
			return s[:i], "(?P<splat>.*)", rest[1:]
		case strings.HasPrefix(rest, "/:"):
			if at := placeholder.FindStringIndex(rest); at != nil && at[0] == 1 {
				return s[:i+1], "(?P<" + rest[2:at[1]] + ">[^/]+)", rest[at[1]:]
			}
		}
	}
	return s, "", ""
}

// match returns what the wildcards stand for in a path, for [pattern.expand].
func (p pattern) match(name string) (values []string, ok bool) {
	rest, ok := strings.CutPrefix(name, p.prefix)
	if !ok || p.rest == nil || len(name) > maxMatchBytes {
		return nil, ok && p.rest == nil && (rest == "" || rest == "/")
	}
	values = p.rest.FindStringSubmatch(rest)
	return values, values != nil
}

func (p pattern) defines(name string) bool {
	return p.rest != nil && slices.Contains(p.rest.SubexpNames(), name)
}

// expand fills in the placeholders that the pattern defines.
func (p pattern) expand(template string, values []string, escape func(string) string) string {
	if p.rest == nil || !strings.Contains(template, ":") {
		return template
	}
	return placeholder.ReplaceAllStringFunc(template, func(name string) string {
		if i := p.rest.SubexpIndex(name[1:]); i >= 0 {
			return escape(values[i])
		}
		return name
	})
}

func escapePath(s string) string { return (&url.URL{Path: s}).EscapedPath() }

// eachLine calls parse for each line that is not blank or a comment, and makes its error a fault.
func eachLine(name, text string, parse func(line string) error) error {
	if len(text) > 2*maxRuleFileBytes { // UTF-16 may grow by half when it is decoded.
		return fault.Errorf(fault.TooLarge, "%s is over the limit of %d bytes; shorten it", name, maxRuleFileBytes)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if len(line) > maxLineBytes {
			return fault.Errorf(fault.TooLarge, "%s, line %d: it is over the limit of %d bytes; shorten it", name, number, maxLineBytes)
		}
		if err := parse(line); err != nil {
			return fault.Errorf(fault.Invalid, "%s, line %d: %w", name, number, err)
		}
	}
	return nil
}
