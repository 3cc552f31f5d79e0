package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
)

// challenges is the [acmez.Solver] for HTTP-01 and TLS-ALPN-01. A host has one order at a time.
type challenges struct {
	mu   sync.Mutex
	open map[challengeKey]acme.Challenge
}

type challengeKey struct{ kind, host string }

func newChallenges() *challenges { return &challenges{open: map[challengeKey]acme.Challenge{}} }

func (c *challenges) Present(_ context.Context, challenge acme.Challenge) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[challengeKey{challenge.Type, challenge.Identifier.Value}] = challenge
	return nil
}

func (c *challenges) CleanUp(_ context.Context, challenge acme.Challenge) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, challengeKey{challenge.Type, challenge.Identifier.Value})
	return nil
}

func (c *challenges) find(kind, host string) (acme.Challenge, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	challenge, ok := c.open[challengeKey{kind, host}]
	return challenge, ok
}

func (c *challenges) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if certmagic.LooksLikeHTTPChallenge(r) {
			host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
			if challenge, ok := c.find(acme.ChallengeTypeHTTP01, host); ok && r.URL.Path == challenge.HTTP01ResourcePath() {
				w.Header().Set("Content-Type", "text/plain")
				_, _ = io.WriteString(w, challenge.KeyAuthorization) // The authority reports an answer that it missed.
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (c *challenges) certificate(host string) (*tls.Certificate, error) {
	challenge, ok := c.find(acme.ChallengeTypeTLSALPN01, host)
	if !ok {
		return nil, fmt.Errorf("no challenge is open for %.260q", host)
	}
	return acmez.TLSALPN01ChallengeCert(challenge)
}
