package archive

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"davit.dev/davit/internal/fault"
)

// maxLinkChain is how many links may lead to one another, as on Linux.
const maxLinkChain = 40

var (
	errLeaves = errors.New("leaves the root")
	errLoops  = errors.New("goes round in a loop")
	// What is missing here may be a link elsewhere, as on a disk that ignores case.
	errUnsure = errors.New(`may leave the root, as it has ".." after a directory that is not there`)
)

// LinkError is the cause of a fault about where a link leads.
type LinkError struct {
	Path, Target string
	Err          error
}

func (e *LinkError) Error() string {
	return fmt.Sprintf("the link %q points to %q, which %v", e.Path, e.Target, e.Err)
}

// CheckLinks returns a fault that wraps a [*LinkError] if a link leaves the root, by itself or
// through others. A link may dangle. After this the layout takes no more entries, and is safe
// for concurrent use.
func (l *Layout) CheckLinks() error {
	for _, link := range l.links {
		if _, err := link.follow(0); err != nil {
			return fault.Errorf(fault.Invalid, "%w; point it inside the root, or replace it with a copy",
				&LinkError{Path: link.path(), Target: link.target, Err: err})
		}
	}
	return nil
}

// Resolve returns the entry that a path leads to, following links. They must have been checked.
func (l *Layout) Resolve(name string) (Entry, bool) {
	n, err := l.root.descend(name, 0)
	if err != nil || n == nil {
		return Entry{}, false
	}
	return n.entry(), true
}

// follow returns n, or the end of the links that start at n, or nil if nothing is there.
func (n *node) follow(chain int) (*node, error) {
	switch {
	case n == nil || n.kind != Link:
		return n, nil
	case n.followed:
		return n.end, nil
	case chain >= maxLinkChain:
		return nil, errLoops
	case path.IsAbs(n.target):
		return nil, errLeaves
	}
	end, err := n.parent.descend(n.target, chain+1)
	n.end, n.followed = end, err == nil
	return end, err
}

// descend resolves a relative path as the kernel would: ".." applies after the link before it.
func (n *node) descend(name string, chain int) (*node, error) {
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == ".." && (n == nil || n.kind != Dir):
			return nil, errUnsure
		case part == ".." && n.parent == nil:
			return nil, errLeaves
		case part == "..":
			n = n.parent
		case n != nil && part != "" && part != ".":
			var err error
			if n, err = n.children[part].follow(chain); err != nil {
				return nil, err
			}
		}
	}
	return n, nil
}
