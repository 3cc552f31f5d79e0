package archive

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/fault"
)

// Layout is the shape of a tree, without its content. It is the one judge of what a tree may hold,
// so whatever can be packed can be unpacked.
type Layout struct {
	limits Limits
	root   *node
	links  []*node
	dirs   int
	used   Limits
}

type node struct {
	name     string
	kind     Kind
	size     int64
	target   string
	parent   *node
	children map[string]*node

	// Once a link is followed, end is where it leads, or nil if it dangles.
	followed bool
	end      *node
}

// NewLayout returns the layout of an empty tree.
func NewLayout(limits Limits) *Layout {
	return &Layout{limits: limits, root: &node{}}
}

// Add records an entry and the directories above it. Only a directory may be added twice, and
// nothing may be added by way of a link. Call [Layout.CheckLinks] after the last entry.
func (l *Layout) Add(e Entry) error {
	e, err := l.admit(e)
	if err != nil {
		return err
	}
	n := l.root
	if e.Path != "." {
		names := strings.Split(e.Path, "/")
		for i, name := range names {
			if n.kind != Dir {
				return fault.Errorf(fault.Invalid, "%q is inside %q, which is a file or a link; give it its real path", e.Path, n.path())
			}
			if n.children[name] == nil {
				if i == len(names)-1 {
					return l.insert(n, name, e)
				}
				if err := l.insert(n, name, Entry{Path: e.Path, Kind: Dir}); err != nil {
					return err
				}
			}
			n = n.children[name]
		}
	}
	if n.kind != Dir || e.Kind != Dir {
		return fault.Errorf(fault.Invalid, "%q appears twice; include each path once", e.Path)
	}
	return nil
}

// admit checks an entry by itself, and returns a hard link as the file that it names.
func (l *Layout) admit(e Entry) (Entry, error) {
	var err error
	if e.Path, err = Clean(e.Path); err != nil {
		return e, err
	}
	switch e.Kind {
	case Dir, File, Executable:
		return e, nil
	case Link:
		if e.Target == "" {
			return e, fault.Errorf(fault.Invalid, "the link %q has no target; remove it", e.Path)
		}
		e.Size = int64(len(e.Target))
		return e, checkText(e.Path, e.Target)
	case HardLink:
		file := l.find(e.Target)
		if file == nil || !file.kind.Regular() {
			return e, fault.Errorf(fault.Invalid,
				"the hard link %q names %.200q, which is not an earlier file inside the root; replace it with a copy", e.Path, e.Target)
		}
		return Entry{Path: e.Path, Kind: file.kind, Size: file.size}, nil
	default:
		return e, fault.Errorf(fault.Invalid, "%q is a device, a pipe or the like, not a file, directory or link; leave it out", e.Path)
	}
}

func (l *Layout) insert(parent *node, name string, e Entry) error {
	// The clone lets go of the whole path, of which name is a part.
	n := &node{name: strings.Clone(name), kind: e.Kind, size: e.Size, target: e.Target, parent: parent}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[n.name] = n
	if e.Kind == Link {
		l.links = append(l.links, n)
	}
	return l.count(n)
}

// find returns the node at a path, following no link, or nil.
func (l *Layout) find(name string) *node {
	n := l.root
	if name == "." {
		return n
	}
	for part := range strings.SplitSeq(name, "/") {
		if n = n.children[part]; n == nil {
			return nil
		}
	}
	return n
}

// Lookup returns the entry at a path, following no link.
func (l *Layout) Lookup(name string) (Entry, bool) {
	n := l.find(name)
	if n == nil {
		return Entry{}, false
	}
	return n.entry(), true
}

// List returns the entries of the directory at a path, sorted by name.
func (l *Layout) List(dir string) []Entry {
	n := l.find(dir)
	if n == nil {
		return nil
	}
	entries := make([]Entry, 0, len(n.children))
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		entries = append(entries, n.children[name].entry())
	}
	return entries
}

func (n *node) entry() Entry {
	return Entry{Path: n.path(), Kind: n.kind, Size: n.size, Target: n.target}
}

func (n *node) path() string {
	switch {
	case n.parent == nil:
		return "."
	case n.parent.parent == nil:
		return n.name
	default:
		return n.parent.path() + "/" + n.name
	}
}
