// Package appfile reads davit.yaml, the optional file in which a repository configures its app.
//
// The keys are the JSON names of the fields of [spec.Config]. Text keeps its spelling, so 080 and
// 1.10 are not read as numbers. Anchors, aliases and merge keys work.
package appfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

const (
	// Name is the name of the file, in an app's directory.
	Name = "davit.yaml"
	// MaxSize bounds the file, in bytes.
	MaxSize = 256 << 10

	shortName = "davit.yml"
)

// Read returns the valid configuration in dir, which is zero if the file is absent or empty.
// A mistake is a fault that names the file and line, and never quotes a variable's value.
func Read(fsys fs.FS, dir string) (spec.Config, error) {
	name := path.Join(dir, Name)
	source, err := text.ReadFile(fsys, name, MaxSize)
	if err != nil {
		return spec.Config{}, unreadable(fsys, dir, err)
	}
	config, wrong := parse(source)
	if wrong == nil {
		return config, nil
	}
	if hasFalseSpace(source, wrong.line) {
		wrong.err = errors.New("this line has a no-break space; type a plain space in its place")
	}
	return spec.Config{}, fault.Errorf(fault.Invalid, "%s:%d: %w", name, wrong.line, wrong.err)
}

// unreadable returns nil if the file is absent and nothing suggests that one was meant.
func unreadable(fsys fs.FS, dir string, err error) error {
	name, short := path.Join(dir, Name), path.Join(dir, shortName)
	if info, lerr := fs.Lstat(fsys, name); lerr == nil && info.Mode()&fs.ModeSymlink != 0 && fault.Reason(err) == "" {
		return fault.Errorf(fault.Invalid, "%s is a link to no file in the source; replace it with the file", name)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := fs.Stat(fsys, short); err == nil {
		return fault.Errorf(fault.Invalid, "%s is not read under that name; rename it to %s", short, Name)
	}
	return nil
}

func parse(source string) (spec.Config, *mistake) {
	var config spec.Config
	root, wrong := document(source)
	if root == nil {
		return config, wrong
	}
	d := &decoder{lines: map[string]int{}}
	if wrong := d.decode(root, reflect.ValueOf(&config).Elem(), ""); wrong != nil {
		return config, wrong
	}
	err := config.Validate()
	if err == nil {
		return config, nil
	}
	wrong = &mistake{line: root.Line, err: err}
	if field, ok := errors.AsType[*spec.FieldError](err); ok {
		wrong.line = max(wrong.line, d.lineOf(field.Path))
	}
	return config, wrong
}

// mistake is something wrong on one line of the file.
type mistake struct {
	line int
	err  error
}

func mistakef(line int, format string, args ...any) *mistake {
	return &mistake{line: line, err: fmt.Errorf(format, args...)}
}
