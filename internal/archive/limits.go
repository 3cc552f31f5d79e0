package archive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"davit.dev/davit/internal/fault"
)

// Limits bounds a tree.
type Limits struct {
	// Files bounds the number of files and links and, apart from them, of directories.
	Files int
	// Bytes bounds the sum of the files' sizes.
	Bytes int64
}

// streamBytes bounds the tar stream of a tree within the limits, with its headers and padding.
func (l Limits) streamBytes() int64 {
	const perEntry = 8 << 10
	return l.Bytes + 2*int64(l.Files)*perEntry + 1<<20
}

// count charges a new node to the limits.
func (l *Layout) count(n *node) error {
	if n.size < 0 || n.size > l.limits.Bytes {
		return fault.Errorf(fault.TooLarge, "%q alone is past the limit of %s for all files; leave it out", n.path(), inBytes(l.limits.Bytes))
	}
	if n.kind == Dir {
		l.dirs++
	} else {
		l.used.Files++
		l.used.Bytes += n.size
	}
	switch {
	case l.used.Bytes > l.limits.Bytes:
		return fault.Errorf(fault.TooLarge, "the files are past the limit of %s (biggest so far: %s); leave some out",
			inBytes(l.limits.Bytes), l.biggest(func(n *node) int64 { return n.size }, inBytes))
	case l.used.Files > l.limits.Files || l.dirs > l.limits.Files:
		return fault.Errorf(fault.TooLarge, "there are more files or directories than the limit of %s (most so far: %s); leave some out",
			humanize.Comma(int64(l.limits.Files)), l.biggest(func(*node) int64 { return 1 }, humanize.Comma))
	}
	return nil
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }

// biggest names the parts of the tree that weigh the most.
func (l *Layout) biggest(weigh func(*node) int64, format func(int64) string) string {
	var names []string
	parts := l.root.parts(weigh)
	for _, p := range parts[:min(3, len(parts))] {
		// One directory that holds nearly all of its parent is the better name for it.
		for {
			inner := p.node.parts(weigh)
			if len(inner) == 0 || inner[0].node.kind != Dir || inner[0].weight*10 < p.weight*9 {
				break
			}
			p = inner[0]
		}
		names = append(names, fmt.Sprintf("%q with %s", p.node.path(), format(p.weight)))
	}
	return strings.Join(names, ", ")
}

type part struct {
	node   *node
	weight int64
}

// parts returns the children of n, heaviest first.
func (n *node) parts(weigh func(*node) int64) []part {
	var parts []part
	for _, child := range n.children {
		parts = append(parts, part{child, child.total(weigh)})
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.node.name, b.node.name))
	})
	return parts
}

func (n *node) total(weigh func(*node) int64) int64 {
	if len(n.children) == 0 {
		return weigh(n)
	}
	var sum int64
	for _, child := range n.children {
		sum += child.total(weigh)
	}
	return sum
}
