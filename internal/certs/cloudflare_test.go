package certs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/libdns/cloudflare"
	"github.com/mholt/acmez/v3/acme"

	"davit.dev/davit/internal/certs/certstest"
)

// fakeCloudflare stands in for the API, with no network. It holds one record of the zone "test".
type fakeCloudflare struct{ name, content string }

func (f *fakeCloudflare) Do(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Authorization") != "Bearer token" {
		return nil, fmt.Errorf("wrong credentials for %s", r.URL)
	}
	w := httptest.NewRecorder()
	record := func() string {
		return fmt.Sprintf(`{"id": "r", "type": "TXT", "name": "%s.test", "content": %q}`, f.name, f.content)
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /client/v4/zones":
		fmt.Fprint(w, `{"result": [{"id": "z", "name": "test"}]}`)
	case "POST /client/v4/zones/z/dns_records":
		var sent struct{ Name, Content string }
		if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
			return nil, err
		}
		f.name, f.content = sent.Name, sent.Content
		fmt.Fprintf(w, `{"result": %s}`, record())
	case "GET /client/v4/zones/z/dns_records":
		fmt.Fprintf(w, `{"result": [%s]}`, record())
	case "DELETE /client/v4/zones/z/dns_records/r":
		fmt.Fprintf(w, `{"result": %s}`, record())
		*f = fakeCloudflare{}
	default:
		return nil, fmt.Errorf("unexpected %s %s", r.Method, r.URL)
	}
	return w.Result(), nil
}

func TestCloudflareAddsAndRemovesTheRecord(t *testing.T) {
	t.Setenv(resolverVariable, certstest.Start(t, certstest.Config{}).Resolver)
	t.Setenv(cloudflareVariable, "token\r\n")
	solver, err := newDNSSolver("cloudflare")
	if err != nil {
		t.Fatal(err)
	}
	api := new(fakeCloudflare)
	solver.DNSProvider.(tidy).DNSProvider.(*cloudflare.Provider).HTTPClient = api

	challenge := acme.Challenge{Identifier: acme.Identifier{Value: "apps.test"}, KeyAuthorization: "proof"}
	want := fakeCloudflare{"_acme-challenge.apps", `"` + challenge.DNS01KeyAuthorization() + `"`}
	if err := solver.Present(t.Context(), challenge); err != nil || *api != want {
		t.Fatalf("got %v and %v, want %v", *api, err, want)
	}
	if err := solver.CleanUp(t.Context(), challenge); err != nil || api.name != "" {
		t.Fatalf("left %v: %v", *api, err)
	}
}
