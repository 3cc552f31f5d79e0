package sandbox

import (
	"io/fs"
	"path/filepath"
)

// step is one change to a mount namespace, with those to make beneath it afterwards.
type step struct {
	path   string
	kind   stepKind
	source string // of a bind or a link
	dir    bool
	create bool // path does not exist yet
	then   []*step
}

type stepKind int

const (
	pass     stepKind = iota // leave what is there, or make a plain directory
	cover                    // mount an empty directory
	bind                     // mount source
	bindRead                 // mount source read-only
	symlink
)

// place is what a directory of the namespace is like for its entries.
type place struct {
	empty bool // the host's entries are not there
	temp  bool // it is the app's own /tmp, in which the app can change any entry that is not a mount
	// exposed is set beneath the app's /tmp, where Landlock allows writing to everything. Mounts
	// have to do its work there.
	exposed bool
	access  access // inherited from the spec's paths above
}

// layout decides the steps that show n, and what is beneath it, in a place.
func layout(n *node, at place) (*step, error) {
	s := &step{path: n.path, source: n.path, dir: n.dir, create: at.empty}
	inner := place{exposed: at.exposed, access: at.access | n.access}
	switch {
	case n.temp != "":
		s.kind, s.source = bind, n.temp
		inner = place{empty: true, temp: true, exposed: true, access: inner.access}
	case n.target != "":
		if at.empty {
			s.kind, s.source = symlink, n.target
		}
	case n.private:
		s.kind, inner.empty, inner.access = cover, true, 0
	case n.inTheWay():
		s.kind, inner.empty = cover, true
	case at.exposed && inner.access == readAccess && (at.empty || at.access == 0) && n.access != 0:
		s.kind = bindRead
	case n.access != 0 && (at.empty || at.exposed && at.access == readAccess && n.access == writeAccess):
		s.kind = bind
	case at.empty && n.joinsWrites():
		s.kind = bind
	case at.temp:
		s.kind, inner.empty = cover, true
	default:
		inner.empty = at.empty
	}

	for _, c := range n.children {
		if inner.empty && !c.needed {
			continue
		}
		next, err := layout(c, inner)
		if err != nil {
			return nil, err
		}
		if next.create || next.kind != pass || len(next.then) > 0 {
			s.then = append(s.then, next)
		}
	}
	if n.dir && inner.exposed && !inner.empty && inner.access == 0 {
		return s, s.mask(n)
	}
	return s, nil
}

// mask adds steps that hide the entries of n that the spec does not name.
func (s *step) mask(n *node) error {
	strangers, err := n.strangers()
	for _, entry := range strangers {
		path := filepath.Join(n.path, entry.Name())
		if entry.IsDir() {
			s.then = append(s.then, &step{path: path, kind: cover, dir: true})
		} else if entry.Type() != fs.ModeSymlink {
			s.then = append(s.then, &step{path: path, kind: bindRead, source: "/dev/null"})
		}
	}
	return err
}
