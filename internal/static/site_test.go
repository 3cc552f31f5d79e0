package static_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/andybalholm/brotli"

	"davit.dev/davit/internal/static"
	"davit.dev/davit/internal/testenv"
)

type files = map[string]string

const (
	standalone = true
	withApp    = false
	// toApp is the outcome of a request that the site leaves alone.
	toApp = "app"
)

var script = strings.Repeat("console.log('hello');\n", 100)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func prepare(t testing.TB, workspace, dir, cache string) ([]string, error) {
	t.Helper()
	root, err := os.OpenRoot(workspace)
	must(t, err)
	defer root.Close()
	return static.Prepare(t.Context(), root, dir, cache)
}

func newSite(t *testing.T, alone bool, content files) *static.Site {
	t.Helper()
	site := &static.Site{Root: testenv.Tree(t, content), Dir: ".", Standalone: alone}
	_, err := prepare(t, site.Root, site.Dir, t.TempDir())
	must(t, err)
	return site
}

// ask sends a request, written "[METHOD] TARGET", with pairs of header names and values.
// It returns nil if serve declined.
func ask(t *testing.T, serve func(http.ResponseWriter, *http.Request) bool, request string, header ...string) *httptest.ResponseRecorder {
	t.Helper()
	method, target, ok := strings.Cut(request, " ")
	if !ok {
		method, target = http.MethodGet, request
	}
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	if serve(w, r) {
		return w
	}
	equal(t, request+": what was written though declined", len(w.Header())+w.Body.Len(), 0)
	return nil
}

// expect checks each request's outcome: the status, then the Location or the body.
func expect(t *testing.T, serve func(http.ResponseWriter, *http.Request) bool, outcomes map[string]string) {
	t.Helper()
	for request, want := range outcomes {
		got := toApp
		if w := ask(t, serve, request); w != nil {
			got = strings.TrimSpace(strconv.Itoa(w.Code) + " " + w.Header().Get("Location") + w.Body.String())
		}
		equal(t, request, got, want)
	}
}

func TestStandaloneSiteAnswersEverything(t *testing.T) {
	site := newSite(t, standalone, files{
		"index.html": "home", "about.html": "about", "docs/index.html": "docs", "404.html": "lost", "a b/index.html": "spaced",
		"both.html": "page", "both/index.html": "directory", `\example.com/index.html`: "odd",
		".env": "secret", ".well-known/security.txt": "contact", "node_modules/a.js": "package", "assets/node_modules/a.js": "bundled",
		"_redirects": "", "_headers": "",
	})
	expect(t, site.Serve, map[string]string{
		"/": "200 home", "/index.html": "200 home", "/about": "200 about", "/about/": "301 /about", "HEAD /about": "200",
		"/docs?a=1": "301 /docs/?a=1", "/docs/": "200 docs", "/a%20b": "301 /a%20b/", "/both": "200 page", "/both/": "200 directory",
		"//example.com/../docs": "301 /docs/", "//docs": "301 /docs/", "/%5Cexample.com": "301 /%5Cexample.com/",
		"/../about": "200 about", "/nothing": "404 lost", "HEAD /nothing": "404", "POST /": "405 This site has only static files.",
		"/.env": "404 lost", "/node_modules/a.js": "404 lost", "/_redirects": "404 lost", "/_headers": "404 lost",
		"/.davit-static/index.json": "404 lost", "/.well-known/security.txt": "200 contact", "/assets/node_modules/a.js": "200 bundled",
	})
	must(t, os.Remove(filepath.Join(site.Root, "about.html")))
	expect(t, site.Serve, map[string]string{"/about": "404 lost"})
}

func TestFallbackStandsInForPagesOnly(t *testing.T) {
	site := newSite(t, standalone, files{"index.html": "shell", "assets/a-BxK3f9_a.js": "code"})
	site.Fallback = "index.html"
	expect(t, site.Serve, map[string]string{
		"/users/7": "200 shell", "/users/a.person": "200 shell", "/old.html": "200 shell",
		"/assets/gone.js": "404 404 page not found", "/logo.PNG": "404 404 page not found",
	})
	expect(t, site.ServeHashed, map[string]string{
		"/assets/a-BxK3f9_a.js": "200 code", "POST /assets/a-BxK3f9_a.js": toApp, "/assets/b-BxK3f9_a.js": toApp, "/": toApp,
	})
}

func TestAppGetsWhatTheBuildDidNotLeave(t *testing.T) {
	site := newSite(t, withApp, files{
		"same.txt": "built", "longer.txt": "built", "edited.txt": "built", "gone.txt": "built",
		"about.html": "about", "docs/index.html": "docs", "404.html": "lost",
	})
	testenv.Write(t, site.Root, files{"longer.txt": "written", "edited.txt": "BUILT", "new.txt": "written"})
	must(t, os.Chtimes(filepath.Join(site.Root, "edited.txt"), time.Time{}, time.Now().Add(time.Second)))
	must(t, os.Remove(filepath.Join(site.Root, "gone.txt")))
	expect(t, site.Serve, map[string]string{
		"/same.txt": "200 built", "/docs": "200 docs", "/docs/": "200 docs", "POST /same.txt": toApp, "/": toApp, "/about": toApp,
		"/longer.txt": toApp, "/edited.txt": toApp, "/gone.txt": toApp, "/new.txt": toApp,
	})
}

func TestMissAllocatesNothing(t *testing.T) {
	site := newSite(t, withApp, files{"a.txt": "a"})
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/users.json", nil)
	equal(t, "allocations", testing.AllocsPerRun(100, func() { _ = static.Hashed(r.URL.Path) || site.Serve(w, r) }), 0)
}

func TestIndexIsKeptOnlyWhileInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newSite(t, standalone, files{"a.txt": "a"})
		expect(t, site.Serve, map[string]string{"/a.txt": "200 a"})
		must(t, os.RemoveAll(filepath.Join(site.Root, ".davit-static")))
		for range 30 {
			time.Sleep(time.Minute)
			expect(t, site.Serve, map[string]string{"/a.txt": "200 a"})
		}
		time.Sleep(7 * time.Minute)
		equal(t, "status once the index must be read again", ask(t, site.Serve, "/a.txt").Code, http.StatusInternalServerError)
	})
}

func TestDamagedIndexLeavesAllToTheApp(t *testing.T) {
	for _, index := range []string{"", `{"files":[null]}`, `{"files":[{"path":"/../a.txt"}]}`, `{"files":[{}]}`, `{"redirects":"/a"}`} {
		site := newSite(t, withApp, files{"a.txt": "a"})
		testenv.Write(t, site.Root, files{".davit-static/index.json": index})
		expect(t, site.Serve, map[string]string{"/a.txt": toApp})
	}
}

func TestEncodingsAreNegotiated(t *testing.T) {
	site := newSite(t, standalone, files{"a.js": script, "b.js": script + "//", "twin.js": script, "404.html": script})
	tags := map[string]bool{}
	for accept, want := range map[string]string{
		"": "", "gzip, deflate, br, zstd": "br", "GZIP": "gzip", "br;q=0.5, gzip ; q=0.8": "gzip", "br;q=0, *": "gzip",
		"*": "br", "*;q=0": "", "gzip;q=0.2, identity": "", "br;q=soon": "", "deflate": "",
	} {
		for _, target := range []string{"/nothing", "/twin.js", "/a.js"} {
			w := ask(t, site.Serve, target, "Accept-Encoding", accept)
			equal(t, accept, w.Header().Get("Content-Encoding"), want)
			equal(t, "Vary", w.Header().Get("Vary"), "Accept-Encoding")
			equal(t, "Content-Length", w.Header().Get("Content-Length"), strconv.Itoa(w.Body.Len()))
			equal(t, "content", decode(t, want, w.Body), script)
		}
		tag := ask(t, site.Serve, "HEAD /a.js", "Accept-Encoding", accept).Header().Get("ETag")
		tags[tag] = true
		equal(t, "unchanged", ask(t, site.Serve, "/a.js", "Accept-Encoding", accept, "If-None-Match", tag).Code, http.StatusNotModified)
		equal(t, "changed", ask(t, site.Serve, "/b.js", "Accept-Encoding", accept, "If-None-Match", tag).Code, http.StatusOK)
	}
	equal(t, "distinct ETags", len(tags), 3)

	part := ask(t, site.Serve, "/a.js", "Accept-Encoding", "br", "Range", "bytes=8-10")
	equal(t, "range", strconv.Itoa(part.Code)+part.Header().Get("Content-Encoding")+part.Body.String(), "206log")
	equal(t, "stale range", ask(t, site.Serve, "/a.js", "Range", "bytes=8-10", "If-Range", `"old"`).Body.String(), script)
	equal(t, "range past the end", ask(t, site.Serve, "/a.js", "Range", "bytes=99999-").Code, http.StatusRequestedRangeNotSatisfiable)
}

func decode(t *testing.T, encoding string, r io.Reader) string {
	t.Helper()
	var err error
	switch encoding {
	case "br":
		r = brotli.NewReader(r)
	case "gzip":
		r, err = gzip.NewReader(r)
		must(t, err)
	}
	data, err := io.ReadAll(r)
	must(t, err)
	return string(data)
}

func TestTypeComesFromTheName(t *testing.T) {
	for name, want := range map[string]string{
		"a.mjs": "text/javascript; charset=utf-8", "a.WASM": "application/wasm", "a.woff2": "font/woff2", "a.svg": "image/svg+xml",
		"page": "application/octet-stream", ".well-known/apple-app-site-association": "application/json",
	} {
		h := ask(t, newSite(t, withApp, files{name: "<html>"}).Serve, "/"+name).Header()
		equal(t, name, h.Get("Content-Type"), want)
		equal(t, name, h.Get("X-Content-Type-Options"), "nosniff")
	}
}

func TestOnlySurelyHashedNamesAreCachedForEver(t *testing.T) {
	const plain, maybe, surely = "plain", "maybe", "surely"
	for want, names := range map[string]string{
		surely: `assets/index-BxK3f9_a.js assets/index-DwrgTXqz.css assets/index-C-x9Qz1b.js.map assets/logo-a7Bq2Xc9.svg
			_next/static/chunks/app.js base/_app/immutable/a.js _astro/a.webp _nuxt/a.js main.3f2a9c1b.js js/7.3f2a9c1b.chunk.js`,
		maybe: `assets/index-abcdefgh.js assets/index-DiwrgTXa.css assets/main-12345678.css assets/Inter-SemiBold.woff2 assets/my-MyWidget.js
			assets/app-20240101.js report-01dec2024.pdf assets/logo-Dark2024.png assets/icon-180x180a.png assets/lib-HTML5API.js`,
		plain: `assets/team-portrait.jpg report-20240101.pdf _nuxt/builds/latest.json assets/app.js jquery-3.7.1.min.js
			post-BxK3f9_a.html users/3f2a9c1b sw.js apple-touch-icon.png android-chrome-192x192.png`,
	} {
		for name := range strings.FieldsSeq(names) {
			got := plain
			if static.Hashed("/" + name) {
				got = maybe
			}
			switch cache := ask(t, newSite(t, withApp, files{name: ""}).Serve, "/"+name).Header().Get("Cache-Control"); {
			case cache == "public, max-age=31536000, immutable" && got == maybe:
				got = surely
			case cache != "public, max-age=0, must-revalidate":
				got = cache
			}
			equal(t, name, got, want)
		}
	}
}
