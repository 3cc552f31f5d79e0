package certs

import (
	"context"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/libdns/cloudflare"
	"github.com/libdns/libdns"

	"davit.dev/davit/internal/fault"
)

const (
	resolverVariable   = "DAVIT_ACME_RESOLVER"
	cloudflareVariable = "CLOUDFLARE_API_TOKEN"

	recordTTL          = time.Minute
	propagationTimeout = 5 * time.Minute
	// cleanupTimeout is short because a server that is stopping waits for it.
	cleanupTimeout = 15 * time.Second
)

func newDNSSolver(name string) (*certmagic.DNS01Solver, error) {
	provider, err := newProvider(name)
	if err != nil {
		return nil, err
	}
	var resolvers []string
	if resolver := strings.TrimSpace(os.Getenv(resolverVariable)); resolver != "" {
		if addr, err := netip.ParseAddr(resolver); err == nil {
			resolver = netip.AddrPortFrom(addr, 53).String()
		}
		if _, err := netip.ParseAddrPort(resolver); err != nil {
			return nil, fault.Errorf(fault.Invalid, "%s is %.70q, which is not an IP address; write it as 192.0.2.1 or 192.0.2.1:53", resolverVariable, resolver)
		}
		resolvers = []string{resolver}
	}
	return &certmagic.DNS01Solver{DNSManager: certmagic.DNSManager{
		DNSProvider: tidy{provider}, TTL: recordTTL, PropagationTimeout: propagationTimeout, Resolvers: resolvers, Logger: zapLog(),
	}}, nil
}

func newProvider(name string) (certmagic.DNSProvider, error) {
	if program, ok := strings.CutPrefix(name, "exec:"); ok {
		return newHook(program)
	}
	if name != "cloudflare" {
		// The name is left out, in case a token was written after it.
		return nil, fault.Errorf(fault.Invalid, "--acme-dns names no known DNS provider; use cloudflare, or exec:PROGRAM for any other")
	}
	token := strings.TrimSpace(os.Getenv(cloudflareVariable))
	if token == "" {
		return nil, fault.Errorf(fault.Invalid, "the DNS provider cloudflare has no token; set %s to one with Zone:Read and DNS:Edit for the zone", cloudflareVariable)
	}
	return &cloudflare.Provider{APIToken: token}, nil
}

// tidy bounds the removal of a record, and tells of one left behind, which fails no order.
type tidy struct{ certmagic.DNSProvider }

func (t tidy) DeleteRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	deleted, err := t.DNSProvider.DeleteRecords(ctx, zone, records)
	if err != nil {
		slog.WarnContext(ctx, "cannot remove the _acme-challenge record; delete it by hand", "zone", zone, "error", err)
	}
	return deleted, err
}
