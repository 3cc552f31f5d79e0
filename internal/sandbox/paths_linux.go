package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many links one path may lead through, as in the kernel.
const maxLinks = 40

// grant is access to a file, or to a directory and all beneath it. Its path has no link in it.
type grant struct {
	path   string
	access access
}

func systemGrants() []grant {
	var grants []grant
	add := func(rights access, paths ...string) {
		for _, path := range paths {
			resolved, err := filepath.EvalSymlinks(path)
			if err == nil && !slices.ContainsFunc(grants, func(g grant) bool { return within(resolved, g.path) }) {
				grants = append(grants, grant{resolved, rights})
			}
		}
	}
	add(readAccess, "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/proc", "/sys",
		"/nix", "/gnu", "/snap", "/run/current-system", "/var/lib/ca-certificates", "/var/cache/fontconfig")
	// A resolver replaces its file when the network changes, which a rule for the file would not survive.
	if file, err := filepath.EvalSymlinks("/etc/resolv.conf"); err == nil && strings.HasPrefix(filepath.Dir(file), "/run/") {
		add(readAccess, filepath.Dir(file))
	}
	add(readAccess, "/etc/resolv.conf", "/etc/hosts", "/etc/localtime")
	add(deviceAccess, "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
	return grants
}

// resolvedSpec holds a spec's paths as they are on disk.
type resolvedSpec struct {
	grants []grant
	links  []link // that the spec's own spellings lead through
	temp   string
}

type link struct{ path, target string }

func resolveSpec(spec Spec) (resolvedSpec, error) {
	type route struct {
		grant
		links []link
	}
	var routes []route
	var r resolvedSpec
	for _, name := range spec.Write {
		path, links, err := resolve(name)
		if err != nil {
			return r, fmt.Errorf("find the sandbox's writable path %s: %w", name, err)
		}
		routes = append(routes, route{grant{path, writeAccess}, links})
	}
	writable := len(routes)
	for _, name := range spec.Read {
		if path, links, err := resolve(name); err == nil {
			routes = append(routes, route{grant{path, readAccess}, links})
		}
	}
	// A link that the app could have made must not decide what it may reach.
	planted := func(l link) bool {
		return slices.ContainsFunc(routes[:writable], func(w route) bool { return within(l.path, w.path) })
	}
	for i, route := range routes {
		if slices.ContainsFunc(route.links, planted) {
			continue
		}
		r.grants, r.links = append(r.grants, route.grant), append(r.links, route.links...)
		if i < writable && spec.Write[i] == spec.Temp {
			r.temp = route.path
		}
	}
	return r, nil
}

// resolve is [filepath.EvalSymlinks] that also returns the links on the way.
func resolve(name string) (path string, links []link, err error) {
	path = "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(path, part)
		info, err := os.Lstat(next)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			path = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		if links = append(links, link{next, target}); len(links) > maxLinks {
			return "", nil, unix.ELOOP
		}
		if filepath.IsAbs(target) {
			path = "/"
		}
		rest = target + "/" + rest
	}
	return path, links, nil
}

// carve takes a directory out of the grants above it. Landlock has no rule that denies, so each
// such grant gives way to one for everything beside the way down.
func carve(grants []grant, hole string) []grant {
	var carved []grant
	for _, g := range grants {
		if g.path == hole || !within(hole, g.path) {
			carved = append(carved, g)
			continue
		}
		for inner := hole; inner != g.path; inner = filepath.Dir(inner) {
			entries, _ := os.ReadDir(filepath.Dir(inner)) // what the server cannot list stays closed
			for _, entry := range entries {
				if entry.Name() != filepath.Base(inner) {
					carved = append(carved, grant{filepath.Join(filepath.Dir(inner), entry.Name()), g.access})
				}
			}
		}
	}
	return carved
}

// within reports whether a clean path is dir or lies beneath it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// openExactly returns a handle on a path, and refuses one that has come to lead through a link.
func openExactly(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func closeFD(fd int) { _ = unix.Close(fd) }
