// Package logs keeps bounded logs of lines on disk, and lets readers follow them as they grow.
//
// A log is two files, NAME.log and the older NAME.old. Each line in them is a time, a source and a
// text, parted by tabs. Lines survive the death of the process, but are not synced to the disk.
package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/fault"
)

// Limits on a log.
const (
	// SegmentSize bounds each of a log's two files. When the newer is full, the older is dropped.
	SegmentSize = 4 << 20
	// MaxLineSize is the length in bytes at which a line is split.
	MaxLineSize = 16 << 10
	// MaxNameSize bounds the name of a log.
	MaxNameSize = 512
	// MaxSourceSize bounds [Line.Source].
	MaxSourceSize = 256
)

const (
	newSuffix = ".log"
	oldSuffix = ".old"
)

// Store is a directory of logs, which no other Store may use. It is safe for concurrent use.
type Store struct {
	dir string

	mu   sync.Mutex // also held to make or remove directories
	open map[string]*log
}

// NewStore returns the store in dir, which is made when it is first written to.
func NewStore(dir string) *Store {
	return &Store{dir: dir, open: map[string]*log{}}
}

// Remove deletes a log, or a directory of logs. It is no error if there is none. Writers that are
// open on a removed log write nothing more to it; its followers wait for a new one.
func (s *Store) Remove(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for other, l := range s.open {
		if other == name || strings.HasPrefix(other, name+"/") {
			l.reset()
		}
	}
	base := s.path(name)
	if err := errors.Join(os.RemoveAll(base+oldSuffix), os.RemoveAll(base+newSuffix), os.RemoveAll(base)); err != nil {
		return fmt.Errorf("remove the log %s: %w", name, err)
	}
	// Empty directories go too, or every app that ever was would leave one.
	for dir := path.Dir(name); dir != "." && os.Remove(s.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

// Names returns the whole names, sorted, of the logs at any depth under dir. "" is the whole store.
func (s *Store) Names(dir string) ([]string, error) {
	if dir == "" || dir == "." {
		dir = "."
	} else if err := checkName(dir); err != nil {
		return nil, err
	}
	var names []string
	err := fs.WalkDir(os.DirFS(s.dir), dir, func(file string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if ext := path.Ext(file); err == nil && !entry.IsDir() && (ext == newSuffix || ext == oldSuffix) {
			names = append(names, strings.TrimSuffix(file, ext))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list logs: %w", err)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// acquire returns the state that a log's writers and readers share. Each call needs a release.
func (s *Store) acquire(name string) (*log, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.open[name]
	if l == nil {
		var err error
		if l, err = load(s.path(name)); err != nil {
			return nil, fmt.Errorf("open the log %s: %w", name, err)
		}
		s.open[name] = l
	}
	l.users++
	return l, nil
}

func (s *Store) release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.open[name]
	if l.users--; l.users == 0 {
		l.closeFile()
		delete(s.open, name)
	}
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// checkName keeps a name inside the store, and off the files of other logs.
func checkName(name string) error {
	const maxPart = 255 - len(newSuffix)
	bad := func(part string) bool {
		return len(part) > maxPart || strings.HasSuffix(part, newSuffix) || strings.HasSuffix(part, oldSuffix)
	}
	if len(name) > MaxNameSize || name == "." || !fs.ValidPath(name) || strings.Contains(name, "\x00") ||
		slices.ContainsFunc(strings.Split(name, "/"), bad) {
		return fault.Errorf(fault.Invalid, "%.80q cannot name a log; use a relative path of up to %d bytes, such as default/hello/run", name, MaxNameSize)
	}
	return nil
}
