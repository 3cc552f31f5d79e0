// Package static serves the files of an artifact that need no process.
package static

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

// Site is a directory of files.
type Site struct {
	// Root is the artifact's directory, and Dir the site's within it. No link leads out of Root.
	Root, Dir string
	// Fallback is the file that answers for unknown paths. Unset, they are not found.
	Fallback string
	// Standalone is set if no app stands behind the site, so that it answers every request.
	Standalone bool
}

// Serve answers a request if the site can, and reports whether it did.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request) bool {
	readOnly := r.Method == http.MethodGet || r.Method == http.MethodHead
	name := path.Clean("/" + r.URL.Path)
	switch {
	case readOnly && s.serveFile(w, r, name):
	case readOnly && s.serveIndex(w, r, name):
	case !s.Standalone:
		return false
	case !readOnly:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "This site has only static files.", http.StatusMethodNotAllowed)
	case s.serveFile(w, r, name+".html"):
	case s.Fallback == "" || !s.serveFile(w, r, s.Fallback):
		http.NotFound(w, r)
	}
	return true
}

func (s *Site) serveIndex(w http.ResponseWriter, r *http.Request, dir string) bool {
	index := path.Join(dir, "index.html")
	if !s.Standalone || strings.HasSuffix(r.URL.Path, "/") {
		return s.serveFile(w, r, index)
	}
	f, ok := s.open(index)
	if ok {
		f.Close()
		to := *r.URL
		to.Path, to.RawPath = strings.TrimSuffix(dir, "/")+"/", ""
		http.Redirect(w, r, to.RequestURI(), http.StatusMovedPermanently)
	}
	return ok
}

func (s *Site) serveFile(w http.ResponseWriter, r *http.Request, name string) bool {
	f, ok := s.open(name)
	if ok {
		defer f.Close()
		http.ServeContent(w, r, name, time.Time{}, f)
	}
	return ok
}

func (s *Site) open(name string) (*os.File, bool) {
	f, err := os.OpenInRoot(s.Root, path.Join(s.Dir, name))
	if err != nil {
		return nil, false
	}
	if info, err := f.Stat(); err != nil || info.Mode()&fs.ModeType != 0 {
		f.Close()
		return nil, false
	}
	return f, true
}
