package appfile

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills Go values from nodes. A path is the keys that lead to a node, as in "run.secrets[0]".
type decoder struct {
	lines  map[string]int // by path
	visits int
}

// lineOf returns the line of a path or, if the file leaves it out, of the nearest that encloses it.
func (d *decoder) lineOf(path string) int {
	for path != "" && d.lines[path] == 0 {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return d.lines[path]
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string) *mistake {
	n, wrong := d.resolve(n)
	if wrong != nil || isNull(n) {
		return wrong
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct:
		return d.fields(n, v, path)
	case reflect.Map:
		return d.pairs(n, v, path)
	case reflect.Slice:
		return d.items(n, v, path)
	default:
		return scalar(n, v, path)
	}
}

func (d *decoder) fields(n *yaml.Node, v reflect.Value, path string) *mistake {
	keys := keysOf(v.Type())
	if n.Kind != yaml.MappingNode {
		return wrongKind(n, path, `"key: value" lines with the keys `+strings.Join(keys.names, ", "))
	}
	entries, wrong := d.entries(n, path)
	if wrong != nil {
		return wrong
	}
	for _, e := range entries {
		field, ok := keys.fields[e.key]
		if !ok {
			return unknownKey(e, path, keys.names)
		}
		d.lines[join(path, e.key)] = e.line
		if wrong := d.decode(e.value, v.FieldByIndex(field.Index), join(path, e.key)); wrong != nil {
			return wrong
		}
	}
	return nil
}

func (d *decoder) pairs(n *yaml.Node, v reflect.Value, path string) *mistake {
	if n.Kind != yaml.MappingNode {
		return wrongKind(n, path, `"NAME: value" lines`)
	}
	entries, wrong := d.entries(n, path)
	if wrong != nil {
		return wrong
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		if shown(e.key) != e.key {
			return mistakef(e.line, `%q in %s is not a name; write each entry as "NAME: value"`, shown(e.key), path)
		}
		key, value := reflect.ValueOf(e.key).Convert(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if wrong := d.value(e.value, value, join(path, e.key)); wrong != nil {
			return wrong
		}
		v.SetMapIndex(key, value)

		// Judged alone, an entry is blamed on its own line and not on the map's.
		alone := reflect.MakeMap(v.Type())
		alone.SetMapIndex(key, value)
		if m, ok := reflect.TypeAssert[interface{ Validate() error }](alone); ok {
			if err := m.Validate(); err != nil {
				return mistakef(e.line, "%s: %w", path, err)
			}
		}
	}
	return nil
}

// value decodes a map's value, where even "null" and "~" are text.
func (d *decoder) value(n *yaml.Node, v reflect.Value, path string) *mistake {
	if v.Kind() != reflect.String {
		return d.decode(n, v, path)
	}
	n, wrong := d.resolve(n)
	if wrong != nil {
		return wrong
	}
	return scalar(n, v, path)
}

func (d *decoder) items(n *yaml.Node, v reflect.Value, path string) *mistake {
	if n.Kind != yaml.SequenceNode {
		return wrongKind(n, path, "a list, such as [a, b]")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		at := fmt.Sprintf("%s[%d]", path, i)
		if isNull(item) {
			return mistakef(item.Line, "%s is empty; fill it in or remove it", at)
		}
		d.lines[at] = item.Line
		if wrong := d.decode(item, v.Index(i), at); wrong != nil {
			return wrong
		}
	}
	return nil
}

func scalar(n *yaml.Node, v reflect.Value, path string) *mistake {
	switch {
	case v.Kind() == reflect.String:
		if n.Kind != yaml.ScalarNode {
			return wrongKind(n, path, "text, in quotes if it starts with [ or {")
		}
		v.SetString(n.Value)
	case v.CanInt():
		// YAML's own rules would read 010 as eight, and round 1.5.
		number, err := strconv.ParseInt(n.Value, 10, v.Type().Bits())
		if err != nil {
			return mistakef(n.Line, "%s is not a whole number, or is far too large; write one such as 3", path)
		}
		v.SetInt(number)
	case n.Decode(v.Addr().Interface()) != nil:
		return wrongKind(n, path, "a value of type "+v.Kind().String())
	}
	return nil
}

func wrongKind(n *yaml.Node, path, want string) *mistake {
	got := "a single value"
	switch n.Kind {
	case yaml.MappingNode:
		got = "a map"
	case yaml.SequenceNode:
		got = "a list"
	}
	return mistakef(n.Line, "%s cannot be %s; write it as %s", subject(path), got, want)
}

func subject(path string) string { return cmp.Or(path, "the file") }

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
