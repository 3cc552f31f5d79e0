package appfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxVisits bounds the work on a file. Aliases can make a short one stand for billions of nodes.
const maxVisits = 20_000

// entry is one key of a mapping.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// resolve follows an alias. It refuses the nodes that YAML makes of a bare value such as !pass or
// &pass, whose text would be lost without a word.
func (d *decoder) resolve(n *yaml.Node) (*yaml.Node, *mistake) {
	if d.visits++; d.visits > maxVisits {
		return nil, mistakef(n.Line, "with its aliases expanded, the file is over the limit of %d keys and values; shorten it", maxVisits)
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(n.Tag, "!!") || n.Kind == yaml.ScalarNode && n.Tag != "!!str") {
		return nil, mistakef(n.Line, "a value that starts with ! is a YAML tag, which has no meaning here; put the value in quotes")
	}
	if n.Anchor != "" && isNull(n) {
		return nil, mistakef(n.Line, "a value that starts with & is a YAML anchor, and this one marks nothing; put the value in quotes")
	}
	return n, nil
}

// entries returns a mapping's own entries, then those that it merges in with "<<" and does not override.
func (d *decoder) entries(mapping *yaml.Node, path string) ([]entry, *mistake) {
	var entries []entry
	taken := map[string]bool{}
	var collect func(n *yaml.Node) *mistake
	collect = func(n *yaml.Node) *mistake {
		n, wrong := d.resolve(n)
		if wrong != nil {
			return wrong
		}
		if n.Kind != yaml.MappingNode {
			return mistakef(n.Line, "only a map can be merged with <<; name the anchor of one")
		}
		var merged []*yaml.Node
		own := map[string]int{}
		for i := 0; i < len(n.Content); i += 2 {
			line, value := n.Content[i].Line, n.Content[i+1]
			key, wrong := d.resolve(n.Content[i])
			switch {
			case wrong != nil:
				return wrong
			case key.Kind != yaml.ScalarNode:
				return wrongKind(key, "a key in "+subject(path), "a name")
			case own[key.Value] != 0:
				return mistakef(line, "%q is already set in %s, on line %d; remove one of the two", shown(key.Value), subject(path), own[key.Value])
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = value.Content
			case key.Tag == "!!merge":
				merged = []*yaml.Node{value}
			case !taken[key.Value]:
				taken[key.Value] = true
				entries = append(entries, entry{key: key.Value, line: line, value: value})
			}
			own[key.Value] = line
		}
		for _, other := range merged {
			if wrong := collect(other); wrong != nil {
				return wrong
			}
		}
		return nil
	}
	wrong := collect(mapping)
	return entries, wrong
}
