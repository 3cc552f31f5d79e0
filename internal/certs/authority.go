package certs

import (
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/mail"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"

	"davit.dev/davit/internal/fault"
)

const (
	maxOrders      = 4 // at once
	orderTimeout   = 10 * time.Minute
	requestTimeout = 30 * time.Second
)

// authority is a [certmagic.Issuer] for one ACME directory. It stands in for certmagic's own,
// which binds ports 80 and 443 for each challenge and may prompt at the terminal.
type authority struct {
	directory *url.URL
	contact   []string
	client    *acmez.Client
	dns       acmez.Solver // for the wildcard alone
	storage   certmagic.Storage
	orders    chan struct{}

	accountMu sync.Mutex
}

func newAuthority(cfg Config, answers *challenges) (*authority, error) {
	directory, err := url.Parse(cmp.Or(cfg.Directory, certmagic.LetsEncryptProductionCA))
	if err != nil || directory.Scheme != "https" || directory.Hostname() == "" || directory.User != nil {
		return nil, fault.Errorf(fault.Invalid, "--acme-directory is not an https URL without a password; write it as https://ca.example.com/directory, or off")
	}
	roots := new(tls.Config)
	if cfg.CAFile != "" {
		if roots.RootCAs, err = readRoots(cfg.CAFile); err != nil {
			return nil, err
		}
	}
	a := &authority{directory: directory, storage: newStorage(cfg.Dir), orders: make(chan struct{}, maxOrders)}
	a.client = &acmez.Client{
		Client: &acme.Client{
			Directory: directory.String(), UserAgent: "davit", Logger: slog.New(slog.NewTextHandler(debugLog(), nil)),
			HTTPClient: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, TLSClientConfig: roots, IdleConnTimeout: requestTimeout,
			}},
		},
		ChallengeSolvers: map[string]acmez.Solver{acme.ChallengeTypeHTTP01: answers, acme.ChallengeTypeTLSALPN01: answers},
	}
	if cfg.Email != "" {
		address, err := mail.ParseAddress(cfg.Email)
		if err != nil {
			return nil, fault.Errorf(fault.Invalid, "%.260q is not an email address; write --acme-email as you@example.com, or leave it out", cfg.Email)
		}
		a.contact = []string{"mailto:" + address.Address}
	}
	if cfg.DNS != "" {
		if a.dns, err = newDNSSolver(cfg.DNS); err != nil {
			return nil, err
		}
		return a, a.check("*." + cfg.Domain)
	}
	return a, nil
}

// check refuses a name for which Let's Encrypt is known not to issue.
func (a *authority) check(name string) error {
	if !strings.HasSuffix(a.directory.Hostname(), ".letsencrypt.org") {
		return nil
	}
	reserved := []string{"test", "example", "invalid", "alt", "onion", "lan", "home", "corp", "example.com", "example.net", "example.org"}
	under := func(suffix string) bool { return strings.HasSuffix("."+name, "."+suffix) }
	if strings.Contains(name, ".") && certmagic.SubjectQualifiesForPublicCert(name) && !slices.ContainsFunc(reserved, under) {
		return nil
	}
	return fault.Errorf(fault.Invalid, "no public authority issues certificates for %s; use a public domain, bring a certificate with --tls-cert, or name your own authority with --acme-directory", name)
}

// IssuerKey keeps each authority's certificates apart in storage.
func (a *authority) IssuerKey() string {
	return strings.NewReplacer("/", "-", ":", "-").Replace(a.directory.Host + a.directory.Path)
}

// Issue places one order, for a request with one name.
func (a *authority) Issue(ctx context.Context, csr *x509.CertificateRequest) (*certmagic.IssuedCertificate, error) {
	if err := a.check(csr.DNSNames[0]); err != nil {
		return nil, err
	}
	select {
	case a.orders <- struct{}{}:
		defer func() { <-a.orders }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()

	account, err := a.account(ctx)
	if err != nil {
		return nil, fmt.Errorf("sign in at %s: %w", a.directory, err)
	}
	order, err := acmez.OrderParametersFromCSR(account, csr)
	if err != nil {
		return nil, err
	}
	client := a.client
	if strings.HasPrefix(csr.DNSNames[0], "*.") {
		client = &acmez.Client{Client: client.Client, ChallengeSolvers: map[string]acmez.Solver{acme.ChallengeTypeDNS01: a.dns}}
	}
	chains, err := client.ObtainCertificate(ctx, order)
	if err != nil {
		return nil, err
	}
	if len(chains) == 0 {
		return nil, errors.New("the authority sent no certificate")
	}
	return &certmagic.IssuedCertificate{Certificate: chains[0].ChainPEM, Metadata: chains[0]}, nil
}

// account registers the stored key. For a key that it knows, an authority returns the same account.
func (a *authority) account(ctx context.Context) (acme.Account, error) {
	a.accountMu.Lock()
	defer a.accountMu.Unlock()
	key, err := a.accountKey(ctx)
	if err != nil {
		return acme.Account{}, err
	}
	return a.client.NewAccount(ctx, acme.Account{Contact: a.contact, TermsOfServiceAgreed: true, PrivateKey: key})
}

func (a *authority) accountKey(ctx context.Context) (crypto.Signer, error) {
	file := path.Join("accounts", certmagic.StorageKeys.Safe(a.IssuerKey())+".key")
	data, err := a.storage.Load(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		if data, err = newKeyPEM(); err == nil {
			err = a.storage.Store(ctx, file, data)
		}
	}
	if err != nil {
		return nil, err
	}
	key, err := certmagic.PEMDecodePrivateKey(data)
	if err != nil {
		return nil, fault.Errorf(fault.Invalid, "the account key %s is damaged: %w; delete it, and a new account is made", file, err)
	}
	return key, nil
}

func newKeyPEM() ([]byte, error) {
	key, err := certmagic.StandardKeyGenerator{KeyType: certmagic.P256}.GenerateKey()
	if err != nil {
		return nil, err
	}
	return certmagic.PEMEncodePrivateKey(key)
}
