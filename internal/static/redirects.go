package static

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	redirectsFile = "_redirects"
	maxRedirects  = 20_000
)

// redirects is a _redirects file. The first rule that applies wins.
type redirects struct {
	exact    map[string][]*redirect
	patterns []*redirect
}

type redirect struct {
	order  int
	from   pattern
	to     *url.URL
	status int
	// force applies the rule even where there is a file.
	force bool
}

func (r *redirect) rewrites() bool {
	return r.status == http.StatusOK || r.status == http.StatusNotFound
}

func parseRedirects(text string) (redirects, error) {
	all := redirects{exact: map[string][]*redirect{}}
	count := 0
	err := eachLine(redirectsFile, text, func(line string) error {
		r, err := parseRedirect(line)
		if err != nil {
			return err
		}
		if r.order = count; r.from.rest == nil {
			all.exact[r.from.prefix] = append(all.exact[r.from.prefix], r)
		} else {
			all.patterns = append(all.patterns, r)
		}
		if count++; count > maxRedirects || len(all.patterns) > maxPatterns {
			return fmt.Errorf("this is past the limit of %d rules, or %d with a * or a placeholder; remove some", maxRedirects, maxPatterns)
		}
		return nil
	})
	return all, err
}

func parseRedirect(line string) (r *redirect, err error) {
	fields := strings.Fields(line)
	if i := slices.IndexFunc(fields, func(f string) bool { return f[0] == '#' }); i >= 0 {
		fields = fields[:i]
	}
	if len(fields) < 2 {
		return nil, errors.New("there is no destination; write FROM TO [STATUS], as in /old /new 301")
	}
	for i, field := range fields[1:] {
		if name, _, ok := strings.Cut(field, "="); i > 1 || ok && !strings.Contains(name, "/") {
			return nil, fmt.Errorf("conditions such as %.100q are not supported; write only FROM TO [STATUS], and decide the rest in an app", name)
		}
	}
	r = &redirect{status: http.StatusMovedPermanently}
	if len(fields) > 2 {
		var status string
		status, r.force = strings.CutSuffix(fields[2], "!")
		if r.status, err = strconv.Atoi(status); err != nil || !slices.Contains([]int{200, 301, 302, 303, 307, 308, 404}, r.status) {
			return nil, fmt.Errorf("the status %.100q is not supported; use 301, 302, 303, 307, 308, 200 or 404", fields[2])
		}
	}
	if r.from, err = parsePattern(fields[0]); err != nil {
		return nil, err
	}
	return r, r.parseDestination(fields[1])
}

func (r *redirect) parseDestination(s string) (err error) {
	r.to, err = url.Parse(s)
	local := strings.HasPrefix(s, "/") && !strings.HasPrefix(s, "//")
	switch {
	case err != nil || !local && (r.to.Host == "" || r.to.Scheme != "http" && r.to.Scheme != "https"):
		return fmt.Errorf("the destination %.100q is not a path or a URL; begin it with one / or with https:// and a fixed host, and write %% as %%25", s)
	case !local && r.rewrites():
		return errors.New("proxying to another URL is not supported; redirect with 302, or name a file of this site")
	}
	for segment := range strings.SplitSeq(r.to.Path, "/") {
		if name := placeholder.FindString(segment); name != "" && strings.HasPrefix(segment, name) && !r.from.defines(name[1:]) {
			return fmt.Errorf("the destination uses %.100s, which the path does not define; add it to the path, where :splat is written *", name)
		}
	}
	return nil
}

// find returns the rule for a path and where it leads, or nil. exists says that a file is there.
func (all redirects) find(name string, exists bool) (found *redirect, to *url.URL) {
	for _, r := range all.exact[strings.TrimSuffix(name, "/")] {
		if to = r.apply(name, exists); to != nil {
			found = r
			break
		}
	}
	for _, r := range all.patterns {
		if found != nil && found.order < r.order {
			break
		}
		if to := r.apply(name, exists); to != nil {
			return r, to
		}
	}
	return found, to
}

// apply returns where the rule sends a path, or nil if it leaves it alone.
func (r *redirect) apply(name string, exists bool) *url.URL {
	if exists && !r.force {
		return nil
	}
	values, ok := r.from.match(name)
	if !ok {
		return nil
	}
	plain := func(s string) string { return s }
	to := *r.to
	to.Path = r.from.expand(to.Path, values, plain)
	to.RawQuery = r.from.expand(to.RawQuery, values, url.QueryEscape)
	to.Fragment = r.from.expand(to.Fragment, values, plain)
	if to.Host == "" {
		// A browser takes a path that begins with two slashes for a host.
		to.Path = "/" + strings.TrimLeft(to.Path, "/")
		// A rule that only adds or drops the last slash matches its own destination.
		if to.Path == name && !r.rewrites() {
			return nil
		}
	}
	return &to
}
