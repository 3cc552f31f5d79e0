package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"davit.dev/davit/internal/fault"
)

// view is the tree of the paths that a box's mount namespace must show or hide.
type view struct {
	root         *node
	user         User
	sharedMemory string // where /dev/shm is, or ""
}

type node struct {
	path     string
	children []*node
	dir      bool
	target   string // of a link

	access  access // granted to this very path
	needed  bool   // a path of the spec ends here or leads through
	written bool   // the same, for a writable path
	blocks  bool   // the user may not enter
	private bool   // the host's contents must not show
	temp    string // the directory to show here instead
}

func newView(spec resolvedSpec, owner string, user User) *view {
	v := &view{root: &node{path: "/", dir: true}, user: user}
	for _, g := range spec.grants {
		v.insert(g.path, true, g.access == writeAccess).access |= g.access
	}
	for _, l := range spec.links {
		v.insert(l.path, true, false).target = l.target
	}
	if n := v.insert(owner, false, false); n.access == 0 {
		n.private = true
	}
	if tmp, err := filepath.EvalSymlinks("/tmp"); err == nil && spec.temp != tmp {
		v.insert(tmp, false, false).temp = spec.temp
	}
	// A spec's paths beneath /dev/shm would inherit the right to write there.
	if shm, err := filepath.EvalSymlinks("/dev/shm"); err == nil {
		if n := v.insert(shm, false, false); !n.needed {
			v.sharedMemory = shm
		}
	}
	return v
}

func (v *view) insert(path string, needed, written bool) *node {
	n := v.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		next := n.child(name)
		if next == nil {
			next = &node{path: filepath.Join(n.path, name)}
			n.children = append(n.children, next)
			var stat unix.Stat_t
			next.dir = unix.Lstat(next.path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
			next.blocks = next.dir && !v.user.mayEnter(&stat)
		}
		n = next
		n.needed, n.written = n.needed || needed, n.written || written
	}
	return n
}

func (u User) mayEnter(dir *unix.Stat_t) bool {
	switch {
	case int(dir.Uid) == u.UID:
		return dir.Mode&unix.S_IXUSR != 0
	case int(dir.Gid) == u.GID:
		return dir.Mode&unix.S_IXGRP != 0
	}
	return dir.Mode&unix.S_IXOTH != 0
}

func (n *node) child(name string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return filepath.Base(c.path) == name }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// inTheWay reports whether n keeps the user from a path of the spec.
func (n *node) inTheWay() bool {
	return n.blocks && slices.ContainsFunc(n.children, func(c *node) bool { return c.needed })
}

// joinsWrites reports whether the ways to writable paths part at n. They must then share a mount,
// as no file can be renamed or linked from one mount to another.
func (n *node) joinsWrites() bool {
	ways := 0
	for _, c := range n.children {
		if c.written {
			ways++
		}
	}
	return ways > 1
}

// strangers returns the entries of n that lead to no path of the view.
func (n *node) strangers() ([]os.DirEntry, error) {
	entries, err := os.ReadDir(n.path)
	return slices.DeleteFunc(entries, func(e os.DirEntry) bool { return n.child(e.Name()) != nil }), err
}

// checkReachable is for a host on which the view cannot be mounted.
func (v *view) checkReachable() error {
	for queue := []*node{v.root}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n.inTheWay() {
			return fault.Errorf(fault.Forbidden, "the app's user cannot enter %s, and this host allows no mount namespace to lead around it; "+
				"run chmod o+x %[1]s, or keep the data directory and toolchains elsewhere", n.path)
		}
		queue = append(queue, n.children...)
	}
	return nil
}
