package appfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/text"
)

// maxShown bounds a key in an error. It is above the length of any valid one.
const maxShown = 256

// keys is the fields of a struct by their JSON names, with those of embedded structs.
type keys struct {
	names  []string
	fields map[string]reflect.StructField
}

func keysOf(t reflect.Type) keys {
	k := keys{fields: map[string]reflect.StructField{}}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			k.names, k.fields[name] = append(k.names, name), field
		}
	}
	return k
}

func unknownKey(e entry, path string, valid []string) *mistake {
	if path == "" && e.key == "source" {
		return mistakef(e.line, `"source" cannot be set in %s, which is part of the source; remove it, and give the source to davit deploy or in the App`, Name)
	}
	problem := fmt.Sprintf("unknown key %q", shown(e.key))
	if path != "" {
		problem += " in " + path
	}
	near, isNear := text.Nearest(e.key, valid)
	switch homes := homesOf(e.key, reflect.TypeFor[spec.Config](), ""); {
	case len(homes) > 0:
		return mistakef(e.line, "%s; it belongs %s", problem, strings.Join(homes, " or "))
	case isNear:
		return mistakef(e.line, "%s; did you mean %q?", problem, near)
	default:
		return mistakef(e.line, "%s; use one of %s", problem, strings.Join(valid, ", "))
	}
}

// homesOf says where, at or below path, key is valid.
func homesOf(key string, t reflect.Type, path string) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var homes []string
	k := keysOf(t)
	if here := slices.Contains(k.names, key); here && path == "" {
		homes = []string{"at the top level"}
	} else if here {
		homes = []string{"in " + path}
	}
	for _, name := range k.names {
		homes = append(homes, homesOf(key, k.fields[name].Type, join(path, name))...)
	}
	return homes
}

// shown returns as much of a key as an error may quote: YAML reads all of NAME=value as one key.
func shown(key string) string {
	if i := strings.IndexAny(key, "=: \t\n"); i >= 0 && i < min(len(key)-1, maxShown) {
		return key[:i+1] + "..."
	}
	if len(key) > maxShown {
		return strings.ToValidUTF8(key[:maxShown], "") + "..."
	}
	return key
}
