// Package certstest gives tests a real ACME authority, Pebble, and a DNS server, both on loopback.
package certstest

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"

	"davit.dev/davit/internal/testenv"
)

// Config says where an [Authority] validates challenges.
type Config struct {
	// HTTP and TLS are loopback addresses. At one that is "", every validation fails.
	HTTP, TLS string
	// Life is that of each certificate, or 0 for months.
	Life time.Duration
}

// Authority is Pebble. Every name that it looks up is at 127.0.0.1.
type Authority struct {
	*Zone
	// Directory is its URL, and CAFile the root of that URL's HTTPS.
	Directory, CAFile string
	// Roots verify what it issues.
	Roots *x509.CertPool

	orders atomic.Int64
}

// Start runs an authority until the test ends.
func Start(t *testing.T, cfg Config) *Authority {
	t.Helper()
	// Pebble has no other settings for these, and t.Setenv would rule out parallel tests.
	for name, value := range map[string]string{"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"} {
		check(t, os.Setenv(name, value)) //nolint:usetesting // See above.
	}
	a := &Authority{Zone: startZone(t), Roots: x509.NewCertPool()}
	quiet, store := log.New(io.Discard, "", 0), db.NewMemoryStore()
	issuer := ca.New(quiet, store, "", "ecdsa", 0, 1, map[string]ca.Profile{"default": {ValidityPeriod: uint64(cfg.Life.Seconds())}})
	validator := va.New(quiet, port(t, cfg.HTTP), port(t, cfg.TLS), false, a.Resolver, store)
	front := wfe.New(quiet, store, validator, issuer, []string{"authority.test"}, false, false, 0, 0)
	handler := front.Handler()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/order-plz" {
			a.orders.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)

	a.Roots.AddCert(issuer.GetRootCert(0).Cert)
	a.Directory = server.URL + wfe.DirectoryPath
	a.CAFile = filepath.Join(testenv.Tree(t, map[string]string{"ca.pem": encode("CERTIFICATE", server.Certificate().Raw)}), "ca.pem")
	return a
}

// Orders counts those placed so far, failed ones included.
func (a *Authority) Orders() int { return int(a.orders.Load()) }

func port(t *testing.T, address string) int {
	if address == "" {
		refuser := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(refuser.Close)
		address = refuser.Listener.Addr().String()
	}
	return int(netip.MustParseAddrPort(address).Port())
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
