package static

import (
	"log/slog"
	"net/http"
	"net/url"
)

const notFoundPage = "/404.html"

// request decides what answers one request.
type request struct {
	site  *Site
	index *index
	w     http.ResponseWriter
	r     *http.Request
	path  string // clean
}

func (q request) reads() bool {
	return q.r.Method == http.MethodGet || q.r.Method == http.MethodHead
}

// beforeApp answers with a file or a redirect. Rewrites would hide the app's own routes.
func (q request) beforeApp() bool {
	f := q.index.files[q.path]
	if rule, to := q.index.redirects.find(q.path, f != nil); rule != nil && q.redirects(rule) {
		q.redirect(to, rule.status)
		return true
	}
	return f != nil && q.reads() && q.send(f, http.StatusOK)
}

func (q request) standalone() {
	f, at := q.index.page(q.path)
	rule, to := q.index.redirects.find(q.path, f != nil)
	switch {
	case rule != nil && q.redirects(rule):
		q.redirect(to, rule.status)
	case !q.reads():
		q.w.Header().Set("Allow", "GET, HEAD")
		http.Error(q.w, "This site has only static files.", http.StatusMethodNotAllowed)
	case rule != nil:
		if target, _ := q.index.page(clean(to.Path)); !q.send(target, rule.status) {
			q.notFound()
		}
	case f != nil && at != q.path:
		q.redirect(&url.URL{Path: at}, http.StatusMovedPermanently)
	case q.send(f, http.StatusOK):
	case q.site.Fallback != "" && !isAsset(q.path) && q.send(q.index.files[clean(q.site.Fallback)], http.StatusOK):
	default:
		q.notFound()
	}
}

// redirects reports whether a rule sends this request elsewhere without losing its body.
func (q request) redirects(rule *redirect) bool {
	keepsMethod := rule.status == http.StatusTemporaryRedirect || rule.status == http.StatusPermanentRedirect
	return keepsMethod || q.reads() && !rule.rewrites()
}

func (q request) redirect(to *url.URL, status int) {
	if to.RawQuery != "" && q.r.URL.RawQuery != "" {
		to.RawQuery += "&"
	}
	to.RawQuery += q.r.URL.RawQuery
	q.w.Header().Set("Location", to.String())
	q.w.WriteHeader(status)
}

func (q request) notFound() {
	if !q.send(q.index.files[notFoundPage], http.StatusNotFound) {
		q.w.Header().Set("Cache-Control", revalidate)
		http.NotFound(q.w, q.r)
	}
}

func (q request) fail(err error) {
	slog.ErrorContext(q.r.Context(), "cannot read a static site", "root", q.site.Root, "error", err)
	http.Error(q.w, "This site's files cannot be read. If this lasts, deploy it with --rebuild.", http.StatusInternalServerError)
}
