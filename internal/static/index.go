package static

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"davit.dev/davit/internal/archive"
)

// What [Prepare] adds to an artifact. No name that begins with a dot is served.
const (
	reservedDir = ".davit-static"
	indexFile   = reservedDir + "/index.json"
	// formsFile holds every compressed form, end to end: one file is quicker to unpack than many.
	formsFile = reservedDir + "/forms"
)

const maxIndexBytes = 64 << 20

var errDamaged = errors.New("the index of static files is damaged")

// manifest is the content of indexFile. An app can write to its artifact, so the rules are kept
// as text and pass through their parsers again.
type manifest struct {
	Files     []*file `json:"files"`
	Redirects string  `json:"redirects,omitempty"`
	Headers   string  `json:"headers,omitempty"`
}

type file struct {
	// Path is the URL's path, not escaped.
	Path string `json:"path"`
	Hash string `json:"hash"`
	Size int64  `json:"size"`
	// Forms has a span for each of encodings, which is empty if that one saves nothing.
	Forms [encodings]span `json:"forms,omitzero"`
}

// span is a stretch of formsFile.
type span struct {
	Offset int64 `json:"at,omitempty"`
	Size   int64 `json:"size,omitempty"`
}

// index is a manifest made ready to answer requests. It never changes.
type index struct {
	// files holds each file under every path that leads to it.
	files     map[string]*file
	redirects redirects
	headers   headers
	// unpacked is when the index was written, which is after the files that it lists.
	unpacked time.Time
	// err says why there is no index, and is nil if there is one.
	err error
}

func readIndex(dir string, standalone bool) (*index, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := archive.Open(root, indexFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxIndexBytes))
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	x, err := m.index(standalone)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	x.unpacked = info.ModTime()
	return x, nil
}

func (m manifest) index(standalone bool) (x *index, err error) {
	x = &index{files: make(map[string]*file, len(m.Files))}
	if x.redirects, err = parseRedirects(m.Redirects); err != nil {
		return nil, err
	}
	if x.headers, err = parseHeaders(m.Headers); err != nil {
		return nil, err
	}
	for _, f := range m.Files {
		if f == nil || f.Path != clean(f.Path) {
			return nil, errors.New("a file has no proper path")
		}
		x.files[f.Path] = f
	}
	// In order of precedence, a path names a file, a page without ".html", or a directory.
	for _, f := range m.Files {
		if page, ok := strings.CutSuffix(f.Path, ".html"); ok && standalone {
			x.alias(page, f)
		}
	}
	for _, f := range m.Files {
		if dir, name := path.Split(f.Path); name == "index.html" {
			x.alias(dir, f)
			if !standalone {
				x.alias(strings.TrimSuffix(dir, "/"), f)
			}
		}
	}
	return x, nil
}

func (x *index) alias(name string, f *file) {
	if x.files[name] == nil {
		x.files[name] = f
	}
}

// page returns the file at a path, with or without its last slash, and the path that has it.
func (x *index) page(name string) (*file, string) {
	if f := x.files[name]; f != nil {
		return f, name
	}
	other, cut := strings.CutSuffix(name, "/")
	if !cut {
		other += "/"
	}
	return x.files[other], other
}

// clean is [path.Clean] for a URL's path: it begins with one slash, and keeps a last one.
func clean(name string) string {
	if !strings.HasPrefix(name, "/") {
		name = "/" + name
	}
	cleaned := path.Clean(name)
	if cleaned != "/" && strings.HasSuffix(name, "/") {
		return cleaned + "/"
	}
	return cleaned
}
