package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"

	"davit.dev/davit/internal/fault"
)

const (
	authorityFile = "ca.pem" // the certificate and its key, so that one write replaces both

	authorityLifetime = 10 * 365 * 24 * time.Hour
	renewBefore       = 2 * 365 * 24 * time.Hour
	clockSlack        = 24 * time.Hour
)

// certificate is what the server presents and what clients trust, in PEM.
type certificate struct{ chain, key, authority []byte }

// issueCertificate makes this run's serving certificate, signed by the authority kept in dir.
func issueCertificate(dir string, now time.Time) (certificate, error) {
	authority, authorityKey, err := loadAuthority(filepath.Join(dir, authorityFile), now)
	if err != nil {
		return certificate{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Davit API server"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost"},
		NotBefore:   authority.NotBefore,
		NotAfter:    authority.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, authority, key.Public(), authorityKey)
	if err != nil {
		return certificate{}, fmt.Errorf("sign the API server's certificate: %w", err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return certificate{chain: certificatePEM(der), key: keyPEM, authority: certificatePEM(authority.Raw)}, err
}

// loadAuthority creates the authority, or renews it when it is near expiry. Renewal keeps the key,
// so a kubeconfig with the old certificate works until that expires.
func loadAuthority(path string, now time.Time) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, nil, err
		}
		cert, err := writeAuthority(path, key, now)
		return cert, key, err
	} else if err != nil {
		return nil, nil, fmt.Errorf("read the API server's certificate authority: %w", err)
	}

	pair, err := tls.X509KeyPair(saved, saved)
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if err != nil || !ok {
		return nil, nil, fault.Errorf(fault.Invalid, "%s does not hold an ECDSA certificate and its key; delete it to get a new one, then copy the kubeconfig again", path)
	}
	if now.After(pair.Leaf.NotBefore) && pair.Leaf.NotAfter.Sub(now) > renewBefore {
		return pair.Leaf, key, nil
	}
	cert, err := writeAuthority(path, key, now)
	return cert, key, err
}

func writeAuthority(path string, key *ecdsa.PrivateKey, now time.Time) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Davit API authority"},
		NotBefore:             now.Add(-clockSlack),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("sign the API server's certificate authority: %w", err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	if err := writeFile(path, append(certificatePEM(der), keyPEM...)); err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
