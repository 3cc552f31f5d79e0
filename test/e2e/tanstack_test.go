//go:build e2e

package e2e_test

import (
	"net/http"
	"regexp"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/test/rig"
)

var assetLink = regexp.MustCompile(`(?:src|href)="(/[^"]+\.(js|css))"`)

func TestTanStackStarter(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "npx")
	for name, flags := range map[string][]string{"plain": nil, "nitro": {"--deployment", "nitro"}} {
		dir, err := rig.TanStack(t.TempDir(), name, flags...)
		check(t, err)
		t.Run(name, func(t *testing.T) {
			p := up(t)
			equal(t, "output", p.ok("deploy", dir).Stdout, p.URL(name)+"\n")
			page := p.get(name, "/")
			contains(t, page, "<h1", "TanStack")

			kinds := map[string]bool{}
			for _, link := range assetLink.FindAllStringSubmatch(page, -1) {
				resp := p.fetch(p.URL(name) + link[1])
				equal(t, link[1], resp.Status, http.StatusOK)
				contains(t, resp.Header.Get("Content-Type"), map[string]string{"js": "javascript", "css": "text/css"}[link[2]])
				kinds[link[2]] = true
			}
			equal(t, "has scripts and styles", kinds["js"] && kinds["css"], true)
		})
	}
}
