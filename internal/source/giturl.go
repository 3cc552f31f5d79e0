package source

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"davit.dev/davit/internal/fault"
)

// MaxURLBytes bounds a git URL.
const MaxURLBytes = 2048

const mask = "***"

var (
	schemeForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// scpForm is git's short form for ssh: [user@]host:path.
	scpForm = regexp.MustCompile(`^((?:\w[\w.+-]*@)?(?:\w[\w.-]*|\[[0-9A-Fa-f:]+\]):)([^:-].*)$`)
)

// IsGitURL reports whether a command's argument is a git URL rather than a directory.
func IsGitURL(arg string) bool {
	arg = strings.TrimSpace(arg)
	scp := scpForm.FindStringSubmatch(arg)
	return schemeForm.MatchString(arg) || scp != nil && strings.ContainsAny(scp[1], "@.")
}

// IsLocalGit reports whether a git URL names the server's own disk, as file:// or a path.
// Only administrators may use those.
func IsLocalGit(url string) bool {
	url = strings.TrimSpace(url)
	if schemeForm.MatchString(url) {
		return strings.HasPrefix(strings.ToLower(url), "file://")
	}
	return url != "" && !scpForm.MatchString(url)
}

// Redact returns a git URL with whatever may be a credential masked. The URL need not be valid.
func Redact(url string) string {
	url = strings.TrimSpace(url)
	scheme := schemeForm.FindString(url)
	rest := url[len(scheme):]
	// The last "@" ends the credentials even if they have a "/" or "#" that should have been escaped.
	if at := strings.LastIndex(rest, "@"); at >= 0 && !strings.HasPrefix(rest, "/") {
		sshUser := (scheme == "" || scheme == "ssh://") && !strings.Contains(rest[:at], ":")
		if !sshUser {
			rest = mask + rest[at:]
		}
	}
	if before, _, ok := strings.Cut(rest, "?"); ok {
		rest = before + "?" + mask
	}
	return scheme + rest
}

// location is where a repository is, in a form that is safe to give git as an argument.
type location struct {
	protocol string
	// origin is all that comes before the path, such as "https://host" or "git@host:".
	origin, path       string
	username, password string
}

func (l location) url() string { return l.origin + l.path }

// basicUsername is never empty: hosts that take a token as the password want some name with it,
// and GitHub's apps want this one.
func (l location) basicUsername() string { return cmp.Or(l.username, "x-access-token") }

func parseLocation(raw string) (location, error) {
	raw = strings.TrimSpace(raw)
	invalid := fault.Errorf(fault.Invalid,
		"%.200q is not a git URL that Davit can use; give one such as https://HOST/PATH or git@HOST:PATH, with any special characters of a password escaped", Redact(raw))
	if raw == "" || raw[0] == '-' || len(raw) > MaxURLBytes || strings.ContainsFunc(raw, unicode.IsControl) {
		return location{}, invalid
	}
	if !schemeForm.MatchString(raw) {
		if scp := scpForm.FindStringSubmatch(raw); scp != nil && Redact(raw) == raw {
			return location{protocol: "ssh", origin: scp[1], path: scp[2]}, nil
		}
		if first, _, _ := strings.Cut(raw, "/"); strings.Contains(first, ":") {
			return location{}, invalid // such as "ext::", which runs a command
		}
		abs, err := filepath.Abs(raw)
		return location{protocol: "file", path: abs}, err
	}

	u, err := url.Parse(raw)
	if err != nil || strings.ContainsAny(raw, "?#") {
		return location{}, invalid
	}
	if u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") && u.Path != "" {
		return location{protocol: "file", path: u.Path}, nil
	}
	// An "@" within a name of the path is what a password with an unescaped "/" looks like.
	if u.Hostname() == "" || u.Host[0] == '-' || strings.Count(u.Path, "@") > strings.Count(u.Path, "/@") {
		return location{}, invalid
	}
	l := location{protocol: u.Scheme, path: u.EscapedPath()}
	origin := url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	switch user := u.User.Username(); {
	case u.Scheme == "http", u.Scheme == "https":
		l.username = user
		l.password, _ = u.User.Password()
	case u.Scheme == "ssh" && user != "" && user[0] != '-':
		origin.User = url.User(user)
	case u.Scheme == "ssh" && user == "", u.Scheme == "git":
	default:
		return location{}, invalid
	}
	l.origin = origin.String()
	return l, nil
}

// submodule returns the location of a submodule of the repository at l.
func (l location) submodule(raw string) (location, error) {
	if strings.HasPrefix(raw, "./") || strings.HasPrefix(raw, "../") {
		if l.path == "" {
			l.path = "/"
		}
		raw = l.origin + path.Join(l.path, raw)
	}
	sub, err := parseLocation(raw)
	if err == nil && sub.protocol == "file" && l.protocol != "file" {
		err = fault.Errorf(fault.Forbidden, "%q is on the server's own disk, which a remote repository may not name; use a remote URL in .gitmodules", Redact(raw))
	}
	return sub, err
}
