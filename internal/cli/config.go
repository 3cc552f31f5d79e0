package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/fault"
)

// maxConfigSize bounds the file of --config.
const maxConfigSize = 1 << 20

// loadConfig sets, from a YAML file whose keys are their names, the flags that are not yet set.
func (p *program) loadConfig(name string, flags *pflag.FlagSet) error {
	content, err := p.readText(name, maxConfigSize)
	if err != nil {
		return err
	}
	if err := configure(flags, content); err != nil {
		return fault.Errorf(fault.Invalid, "%s: %w", inputName(name), err)
	}
	return nil
}

func configure(flags *pflag.FlagSet, content string) error {
	entries, err := configEntries(content)
	if err != nil {
		return err
	}
	known := slices.DeleteFunc(flagNames(flags), func(name string) bool { return name == "config" || name == "help" })
	seen := map[string]int{}
	for entry := range slices.Chunk(entries, 2) {
		key, line := entry[0].Value, entry[0].Line
		switch {
		case !slices.Contains(known, key):
			advice := suggest("", key, known)
			if advice == "" {
				advice = "; use the name of a flag, with no dashes before it"
			}
			return fmt.Errorf("line %d: unknown key %.70q%s", line, redact(key), advice)
		case seen[key] != 0:
			return fmt.Errorf("line %d: %s is already set on line %d; remove one", line, key, seen[key])
		}
		seen[key] = line
		if flags.Changed(key) {
			continue
		}
		if err := setFlag(flags.Lookup(key), entry[1]); err != nil {
			return fmt.Errorf("line %d: %s: %w", line, key, err)
		}
	}
	return nil
}

// configEntries returns the file's keys and values, in turn.
func configEntries(content string) ([]*yaml.Node, error) {
	var entries []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s; correct the YAML", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		for _, top := range document.Content {
			if top.Kind != yaml.MappingNode && !isNull(top) {
				return nil, fmt.Errorf("line %d is not a key and a value; write it as in \"listen: 127.0.0.1:8080\"", top.Line)
			}
			entries = append(entries, top.Content...)
		}
	}
}

// setFlag gives a flag a value as it was written, or each of a list if the flag is repeatable.
func setFlag(flag *pflag.Flag, node *yaml.Node) error {
	values, shape := []*yaml.Node{node}, "one value"
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		shape = "a list of values, such as [A=1, B=2]"
		if node.Kind == yaml.SequenceNode {
			values = node.Content
		}
	}
	for _, value := range values {
		if value.Alias != nil {
			value = value.Alias
		}
		if value.Kind != yaml.ScalarNode || isNull(value) {
			return fmt.Errorf("this cannot be the flag's value; write %s", shape)
		}
		if err := flag.Value.Set(value.Value); err != nil {
			return valueError(flag, err)
		}
		flag.Changed = true
	}
	return nil
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
