package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// maxPEMSize is several times a system's whole bundle of roots.
const maxPEMSize = 1 << 20

// keyPair follows the operator's certificate as its files are replaced.
type keyPair struct {
	certFile, keyFile string

	mu   sync.Mutex
	cert *tls.Certificate
	seen [2]stamp
}

// stamp differs between two versions of a file. A missing file has the zero value.
type stamp struct{ modified, size int64 }

func openKeyPair(certFile, keyFile string) (*keyPair, error) {
	p := &keyPair{certFile: certFile, keyFile: keyFile}
	p.seen = p.stamps()
	return p, p.read()
}

func (p *keyPair) stamps() (stamps [2]stamp) {
	for i, file := range []string{p.certFile, p.keyFile} {
		if info, err := os.Stat(file); err == nil {
			stamps[i] = stamp{info.ModTime().UnixNano(), info.Size()}
		}
	}
	return stamps
}

func (p *keyPair) read() error {
	chain, err := readPEM(p.certFile, "--tls-cert")
	if err != nil {
		return err
	}
	key, err := readPEM(p.keyFile, "--tls-key")
	if err != nil {
		return err
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fault.Errorf(fault.Invalid, "%s and %s are not a certificate and its key: %w; give a PEM chain that starts with the server's certificate, and its key with no passphrase", p.certFile, p.keyFile, err)
	}
	if p.cert = &cert; expired(p.cert) {
		slog.Warn("the server's certificate has expired; replace its files", "file", p.certFile, "expired", cert.Leaf.NotAfter)
	}
	return nil
}

// covering returns the certificate if it names host, or if the client named no host. p may be nil.
func (p *keyPair) covering(host string) *tls.Certificate {
	if p == nil {
		return nil
	}
	cert := p.current()
	if host != "" && cert.Leaf.VerifyHostname(host) != nil {
		return nil
	}
	return cert
}

// current keeps the last good pair, since two files cannot be replaced at the same instant.
func (p *keyPair) current() *tls.Certificate {
	stamps := p.stamps()
	p.mu.Lock()
	defer p.mu.Unlock()
	if stamps != p.seen {
		p.seen = stamps
		if err := p.read(); err != nil {
			slog.Warn("the server's certificate files have changed, but the earlier certificate stays in use", "error", err)
		}
	}
	return p.cert
}

func readRoots(file string) (*x509.CertPool, error) {
	data, err := readPEM(file, "--acme-ca")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(data) {
		return nil, fault.Errorf(fault.Invalid, "%s holds no certificate; give --acme-ca a PEM file of the authority's roots", file)
	}
	return roots, nil
}

func readPEM(file, flag string) ([]byte, error) {
	content, err := text.ReadFile(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxPEMSize)
	if fault.Reason(err) != "" {
		return nil, fmt.Errorf("%s: %w", flag, err)
	} else if err != nil {
		return nil, fault.Errorf(fault.Invalid, "cannot read %s: %w; give %s a PEM file that the server's user may read", file, err, flag)
	}
	// Pasting often indents a block, which would hide it from the decoder.
	var data []byte
	for line := range strings.Lines(content) {
		data = append(data, strings.TrimSpace(line)+"\n"...)
	}
	return data, nil
}
