package certstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"testing"
	"time"
)

// SelfSigned returns a certificate for hosts and its key, as PEM. With a negative life it has expired.
func SelfSigned(t *testing.T, life time.Duration, hosts ...string) (cert, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{DNSNames: hosts, NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(life)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return encode("CERTIFICATE", certDER), encode("PRIVATE KEY", keyDER)
}
