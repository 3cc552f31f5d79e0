// Package static serves the files of an artifact that need no process. [Prepare] indexes and
// compresses them once, after the build, and a [Site] answers from that index.
package static

import (
	"errors"
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// An index is let go after it has been unused for between one and two of these.
const idlePeriod = 3 * time.Minute

// Site is a directory of files that [Prepare] has indexed. It must not be copied after use.
type Site struct {
	// Root is the artifact's directory, and Dir the site's within it. No link leads out of Root.
	Root, Dir string
	// Fallback is the file that answers for unknown paths. Unset, they are not found.
	Fallback string
	// Standalone is set if no app stands behind the site, so that it answers every request.
	Standalone bool

	loading sync.Mutex
	loaded  atomic.Pointer[index]
	used    atomic.Bool
}

// Serve answers a request if the site can, and reports whether it did. If not, w is untouched.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request) bool {
	q := s.begin(w, r)
	if !s.Standalone {
		return q.index.err == nil && q.beforeApp()
	}
	if err := q.index.err; err != nil {
		q.fail(err)
	} else {
		q.standalone()
	}
	return true
}

// ServeHashed answers a GET or HEAD for the very name of a file, and reports whether it did.
func (s *Site) ServeHashed(w http.ResponseWriter, r *http.Request) bool {
	q := s.begin(w, r)
	f := q.index.files[q.path]
	return q.reads() && f != nil && f.Path == q.path && q.send(f, http.StatusOK)
}

func (s *Site) begin(w http.ResponseWriter, r *http.Request) request {
	// Reading first keeps busy cores from contending for the flag.
	if !s.used.Load() {
		s.used.Store(true)
	}
	x := s.loaded.Load()
	if x == nil {
		x = s.load()
	}
	return request{site: s, index: x, w: w, r: r, path: clean(r.URL.Path)}
}

func (s *Site) load() *index {
	s.loading.Lock()
	defer s.loading.Unlock()
	if x := s.loaded.Load(); x != nil {
		return x
	}
	x, err := readIndex(s.Root, s.Standalone)
	if err != nil {
		x = &index{err: err}
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamaged) {
		s.loaded.Store(x)
		time.AfterFunc(idlePeriod, s.expire)
	}
	return x
}

func (s *Site) expire() {
	if s.used.Swap(false) {
		time.AfterFunc(idlePeriod, s.expire)
	} else {
		s.loaded.Store(nil)
	}
}
