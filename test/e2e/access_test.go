//go:build e2e

package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
	"davit.dev/davit/test/rig"
)

func (p *platform) token(name, role string, args ...string) string {
	p.t.Helper()
	return strings.TrimSuffix(p.ok(append([]string{"token", "create", name, "--role", role}, args...)...).Stdout, "\n")
}

func (p *platform) as(token string, args ...string) rig.Result {
	return rig.Command{Args: append([]string{binary}, args...), Env: []string{"DAVIT_SERVER=http://" + p.Admin, "DAVIT_TOKEN=" + token}}.Run()
}

func TestEveryRouteNeedsItsRole(t *testing.T) {
	p := up(t)
	// Each caller may do what needs a rank up to its index.
	callers := []string{p.token("outsider", "admin", "-n", "other"), p.token("v", "viewer"), p.token("d", "deployer"), p.token("a", "admin")}
	const anyone, viewer, deployer, admin = 0, 1, 2, 3
	const app = "/v1/namespaces/default/apps/none"
	for route, need := range map[string]int{
		"GET /v1/server": anyone, "GET /v1/apps": anyone, "GET /v2/": anyone, "GET /": anyone, "GET /metrics": viewer,
		"GET /v1/namespaces/default/apps": viewer, "GET " + app: viewer, "GET " + app + "/releases": viewer,
		"GET " + app + "/builds": viewer, "GET " + app + "/logs": viewer, "GET " + app + "/progress": viewer, "GET " + app + "/env": viewer,
		"POST /v1/namespaces/default/apply": deployer, "DELETE " + app: deployer, "PATCH " + app + "/env": deployer,
		"GET " + app + "/source": deployer, "POST " + app + "/source": deployer, "POST " + app + "/deploy": deployer,
		"POST " + app + "/rollback": deployer, "POST " + app + "/cancel": deployer, "POST " + app + "/sleep": deployer,
		"POST " + app + "/wake": deployer, "GET /v2/default/none/tags/list": deployer,
		"GET " + app + "/domains": viewer, "PUT " + app + "/domains/a.example": deployer, "DELETE " + app + "/domains/a.example": deployer, "PUT " + app + "/traffic": deployer,
		"GET /v2/_catalog": admin, "GET /v1/doctor": admin, "GET /v1/namespaces/davit-system/apps": admin, "POST /v2/default/none/blobs/uploads/": admin + 1,
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, token := range []string{"", "davit_v_WRONG"} {
			resp, err := p.AdminRequest(method, path, token, nil)
			check(t, err)
			equal(t, route+" with no valid token", resp.Status, http.StatusUnauthorized)
		}
		for rank, token := range callers {
			resp, err := p.AdminRequest(method, path, token, nil)
			check(t, err)
			if (resp.Status == http.StatusForbidden) != (rank < need) || resp.Status == http.StatusUnauthorized {
				t.Errorf("%s by caller %d: %d %s", route, rank, resp.Status, resp.Body)
			}
		}
	}
	resp, err := p.AdminRequest(http.MethodGet, "/healthz", "", nil)
	check(t, err)
	equal(t, "health", resp.Status, http.StatusOK)
}

func TestTokens(t *testing.T) {
	p := up(t)
	lead, ci, viewer := p.token("lead", "admin", "-n", "team"), p.token("ci", "deployer", "-n", "team"), p.token("watch", "viewer")
	site := testenv.Tree(t, files{"index.html": "hello"})
	p.deploy("home", site)
	check(t, p.as(ci, "deploy", site, "--name", "site", "-n", "team").Err())
	equal(t, "page", p.get("site--team", "/"), "hello")
	lacks(t, p.as(ci, "apps", "-A").Stdout, "home")
	failed(t, p.as(ci, "deploy", site, "--name", "site"), "only for namespace team")
	failed(t, p.as(ci, "deploy", "file://"+site, "--name", "site", "-n", "team"), "only an administrator")
	failed(t, p.as(ci, "token", "list"), "needs admin")
	failed(t, p.as(lead, "token", "create", "root", "--role", "admin"), "only for namespace team")
	failed(t, p.as(lead, "token", "revoke", "watch"), "no token")
	failed(t, p.Davit("token", "create", "ci", "--role", "viewer"), "already")

	p.kubectlOK("", "--token", viewer, "get", "apps", "-A")
	p.kubectlOK("", "--token", ci, "-n", "team", "create", "secret", "generic", "db")
	failed(t, p.kubectl("", "--token", viewer, "get", "secrets"), "Forbidden")
	failed(t, p.kubectl("", "--token", viewer, "delete", "app/home"), "Forbidden")
	failed(t, p.kubectl("", "--token", ci, "get", "apps"), "Forbidden")
	failed(t, p.kubectl("", "--token", p.token("all", "deployer"), "get", "secrets", "-n", "davit-system"), "Forbidden")
	failed(t, p.kubectl(appManifest("disk", site, ""), "--token", ci, "-n", "team", "apply", "-f", "-"), "only an administrator")

	check(t, p.Stop())
	p.start()
	equal(t, "tokens", len(output[[]wire.Token](p, "token", "list")), 4)
	lacks(t, p.ok("token", "list", "-o", "json").Stdout, ci)
	check(t, p.as(ci, "apps", "-n", "team").Err())
	p.ok("token", "revoke", "ci")
	failed(t, p.as(ci, "apps", "-n", "team"), "revoked")
	failed(t, p.kubectl("", "--token", ci, "-n", "team", "get", "apps"), "logged in")
}

func TestArtifactIsAnOCIImageInTheRegistry(t *testing.T) {
	p := up(t)
	p.deploy("site", testenv.Tree(t, files{"index.html": "hello"}))
	ref, err := name.NewDigest(p.Admin + "/default/site@" + p.builds("site")[0].Artifact)
	check(t, err)
	image, err := remote.Image(ref, remote.WithAuth(&authn.Basic{Username: "ci", Password: p.token("ci", "deployer")}))
	check(t, err)
	manifest, err := image.Manifest()
	check(t, err)
	equal(t, "manifest", manifest.MediaType, "application/vnd.oci.image.manifest.v1+json")
	equal(t, "layer", manifest.Layers[0].MediaType, "application/vnd.oci.image.layer.v1.tar+zstd")
}
