//go:build e2e

package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
)

// domainsOf returns each of an app's domains with whether it is active.
func (p *platform) domainsOf(app string) string {
	p.t.Helper()
	active := map[string]bool{}
	for _, d := range output[[]wire.Domain](p, "domain", "list", app) {
		active[string(d.Domain)] = d.Active
	}
	return fmt.Sprint(active)
}

func TestDomainsAreAddedRedirectedAndRemoved(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"))
	p.ok("domain", "add", "web", "Shop.Example.com.", "bücher.example")
	equal(t, "domains", p.domainsOf("web"), "map[shop.example.com:true xn--bcher-kva.example:true]")
	for _, url := range []string{"http://shop.example.com", "http://SHOP.example.com.:8080", "http://xn--bcher-kva.example", p.URL("web")} {
		equal(t, url, p.fetch(url).Body, "one")
	}
	equal(t, "Releases", len(output[[]wire.Release](p, "releases", "web")), 1)

	p.ok("domain", "add", "web", "www.example.com", "--redirect-to", "shop.example.com")
	contains(t, p.ok("domain", "list", "web").Stdout, "www.example.com", "active")
	p.ok("sleep", "web")
	for _, rest := range []string{"/", ":8080/a%2Fb/c%20d?q=1&r=%26;s", "//other.example/"} {
		resp := p.fetch("http://www.example.com" + rest)
		equal(t, "status", resp.Status, http.StatusPermanentRedirect)
		equal(t, "location", resp.Header.Get("Location"), "http://shop.example.com"+rest)
	}
	equal(t, "the state after redirects", p.status("web").State, "asleep")
	failed(t, p.Davit("domain", "add", "web", "shop.example.com", "--redirect-to", "www.example.com"), "redirected too")

	p.deploy("web", nodeApp(t, "two"))
	equal(t, "after a deploy", p.fetch("http://shop.example.com").Body, "two")
	p.ok("domain", "remove", "web", "www.example.com", "shop.example.com")
	for _, url := range []string{"http://shop.example.com", "http://www.example.com"} {
		equal(t, url, p.fetch(url).Status, http.StatusNotFound)
	}
	failed(t, p.Davit("domain", "remove", "web", "shop.example.com"), "is not a domain of web")
	for _, bad := range []string{"http://shop.example.com", "*.example.com", "shop.example.com:80", "192.0.2.1", "shop"} {
		equal(t, "the status for "+bad, p.Davit("domain", "add", "web", bad).Status, 2)
	}
	equal(t, "domains", p.domainsOf("web"), "map[xn--bcher-kva.example:true]")
}

func TestDomainsComeFromTheConfigurationFile(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one", files{"davit.yaml": `serving:
  domains: [shop.example.com]
  redirects: [{from: www.example.com, to: shop.example.com}]`}))
	equal(t, "the page", p.fetch("http://shop.example.com").Body, "one")
	equal(t, "location", p.fetch("http://www.example.com/a?b").Header.Get("Location"), "http://shop.example.com/a?b")
	failed(t, p.Davit("domain", "remove", "web", "shop.example.com"), "davit.yaml")
	p.ok("domain", "add", "web", "more.example.com")
	equal(t, "domains", p.domainsOf("web"), "map[more.example.com:true shop.example.com:true www.example.com:true]")
	p.ok("domain", "remove", "web", "more.example.com")

	p.deploy("web", nodeApp(t, "two", files{"davit.yaml": "serving: {domains: [new.example.com]}"}))
	equal(t, "the new domain", p.fetch("http://new.example.com").Body, "two")
	equal(t, "the old domain", p.fetch("http://shop.example.com").Status, http.StatusNotFound)
}

func TestTwoAppsNeverHoldOneHost(t *testing.T) {
	const host = "shop.example.com"
	p := up(t)
	// A restart meets the claimant, aardvark, before the owner.
	p.deploy("owner", nodeApp(t, "owner"))
	p.ok("domain", "add", "owner", host)
	p.deploy("zebra", nodeApp(t, "zebra"))
	failed(t, p.Davit("domain", "add", "zebra", host), "belongs to the app owner")
	failed(t, p.Davit("domain", "add", "zebra", host, "--redirect-to", "other.example.com"), "belongs to the app owner")
	equal(t, "domains", p.domainsOf("zebra"), "map[]")
	filed := nodeApp(t, "filed", files{"davit.yaml": "serving: {domains: [" + host + "]}"})
	failed(t, p.Davit("deploy", filed, "--name", "aardvark"), "belongs to the app owner")
	p.deploy("aardvark", nodeApp(t, "claimant"))
	p.kubectlOK("", "patch", "app/aardvark", "--type=merge", "-p", `{"spec": {"serving": {"domains": ["`+host+`"]}}}`)
	testenv.Eventually(t, "the claim is refused", func() bool { return p.status("aardvark").Deploy.Reason == "DomainTaken" })

	p.kill()
	p.start()
	equal(t, "the page", p.fetch("http://"+host).Body, "owner")
	equal(t, "the claimant's own page", p.get("aardvark", "/"), "claimant")
	equal(t, "the claimant's domains", p.domainsOf("aardvark"), "map["+host+":false]")

	p.ok("domain", "remove", "owner", host)
	testenv.Eventually(t, "the claimant has the host", func() bool { return p.status("aardvark").Deploy.Status == wire.Ready })
	equal(t, "the page", p.fetch("http://"+host).Body, "claimant")
	failed(t, p.Davit("domain", "add", "owner", host), "belongs to the app aardvark")

	p.ok("delete", "aardvark", "--yes")
	p.ok("domain", "add", "zebra", host)
	equal(t, "the page", p.fetch("http://"+host).Body, "zebra")
}

func TestHostsDirectlyUnderThePlatformsDomainAreRefused(t *testing.T) {
	p := up(t, "--domain", "apps.example.com")
	p.deploy("web", nodeApp(t, "one"))
	for _, host := range []string{"other.apps.example.com", "davit.apps.example.com", "other--default--v1.apps.example.com"} {
		failed(t, p.Davit("domain", "add", "web", host), "directly under apps.example.com")
	}
	failed(t, p.Davit("deploy", nodeApp(t, "two", files{"davit.yaml": "serving: {domains: [other.apps.example.com]}"}), "--name", "web"), "directly under")
	equal(t, "a refused host", p.fetch("http://other.apps.example.com").Status, http.StatusNotFound)

	p.deploy("web", nodeApp(t, "three"))
	p.ok("domain", "add", "web", "apps.example.com", "deep.other.apps.example.com")
	equal(t, "the domain itself", p.fetch("http://apps.example.com").Body, "three")
	equal(t, "a deeper host", p.fetch("http://deep.other.apps.example.com").Body, "three")
}
