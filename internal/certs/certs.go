// Package certs chooses the certificate for each TLS handshake, and gets and renews those that
// nobody brought. It opens no listener: challenges are answered through the caller's own.
package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mholt/acmez/v3"

	"davit.dev/davit/internal/fault"
)

// Options are the operator's choices. The zero value means Let's Encrypt, host by host.
type Options struct {
	// Email is given to the authority for its notices.
	Email string
	// Directory is the authority's URL: "" for Let's Encrypt, or "off" for none.
	Directory string
	// CAFile holds the roots of the directory's HTTPS, in place of the system's.
	CAFile string
	// DNS is "cloudflare" or "exec:PROGRAM", through which a wildcard for the domain is proved.
	DNS string
	// CertFile and KeyFile are served for every host that they cover, and read again when they change.
	CertFile, KeyFile string
}

// Config is what a [Keeper] needs.
type Config struct {
	Options
	// Dir holds the account and certificates. No other process may use it.
	Dir string
	// Domain is what apps' usual hosts are directly under.
	Domain string
	// Lookup reports whether an app owns a host, and gives the app's own certificate if it has one.
	Lookup func(host string) (*tls.Certificate, bool)
}

// Keeper has the certificates of one server.
type Keeper struct {
	cfg        Config
	files      *keyPair // nil without Options.CertFile
	issued     *issued  // nil if the directory is off
	challenges *challenges
}

// New checks the options and reads the files that they name. It calls nobody.
func New(cfg Config) (k *Keeper, err error) {
	k = &Keeper{cfg: cfg, challenges: newChallenges()}
	if cfg.CertFile != "" || cfg.KeyFile != "" {
		if k.files, err = openKeyPair(cfg.CertFile, cfg.KeyFile); err != nil {
			return nil, err
		}
	}
	if cfg.Directory == "off" {
		if cfg.DNS != "" {
			return nil, fault.Errorf(fault.Invalid, "a wildcard certificate needs an authority, but --acme-directory is off; leave out that or --acme-dns")
		}
		return k, nil
	}
	authority, err := newAuthority(cfg, k.challenges)
	if err != nil {
		return nil, err
	}
	k.issued = newIssued(authority, k.wants)
	return k, nil
}

// Run gets and renews certificates until ctx ends. Without it, only the user's own are served.
func (k *Keeper) Run(ctx context.Context) error {
	if k.issued == nil {
		<-ctx.Done()
		return nil
	}
	k.issued.run(ctx, k.wildcard())
	return nil
}

// TLSConfig is for the listener that the authority reaches at port 443.
func (k *Keeper) TLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"h2", "http/1.1", acmez.ACMETLS1Protocol},
		GetCertificate: k.certificate,
	}
}

// Challenges answers the authority's HTTP-01 requests and passes on all others, an app's own
// challenges included. It is for the listener that the authority reaches at port 80.
func (k *Keeper) Challenges(next http.Handler) http.Handler { return k.challenges.handler(next) }

func (k *Keeper) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	host := strings.ToLower(strings.TrimSuffix(hello.ServerName, "."))
	if slices.Equal(hello.SupportedProtos, []string{acmez.ACMETLS1Protocol}) {
		return k.challenges.certificate(host)
	}
	own, owned := k.cfg.Lookup(host)
	if own != nil {
		return own, nil
	}
	brought := k.files.covering(host)
	if brought != nil && !expired(brought) {
		return brought, nil
	}
	err := fmt.Errorf("there is no certificate for %.260q; add the domain to an app, or bring a certificate for it", host)
	if name := k.nameFor(host, owned); name != "" {
		var cert *tls.Certificate
		if cert, err = k.issued.get(hello, name); err == nil {
			return cert, nil
		}
	}
	if brought != nil {
		return brought, nil // Browsers explain an expired certificate, but not a failed handshake.
	}
	return nil, err
}

// nameFor returns the name to have certified for host, or "" if the authority must not be asked.
func (k *Keeper) nameFor(host string, owned bool) string {
	_, parent, _ := strings.Cut(host, ".")
	switch {
	case k.issued == nil || net.ParseIP(host) != nil:
		return ""
	case "*."+parent == k.wildcard():
		return k.wildcard()
	case owned:
		return host
	}
	return ""
}

// wildcard is "" without a DNS provider.
func (k *Keeper) wildcard() string {
	if k.cfg.DNS == "" {
		return ""
	}
	return "*." + k.cfg.Domain
}

// wants reports whether a name's certificate is still worth renewing.
func (k *Keeper) wants(name string) bool {
	if name == k.wildcard() {
		return true
	}
	own, owned := k.cfg.Lookup(name)
	brought := k.files.covering(name)
	return owned && own == nil && (brought == nil || expired(brought))
}

func expired(cert *tls.Certificate) bool { return time.Now().After(cert.Leaf.NotAfter) }
