package certs

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// These tests are inside the package so that no mistake in them can reach a real authority.

func TestLetsEncryptIsNotAskedForReservedNames(t *testing.T) {
	a, err := newAuthority(Config{Dir: t.TempDir()}, newChallenges())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"shop.localhost": false, "*.localhost": false, "shop": false, "nas.local": false, "a.internal": false,
		"a.test": false, "example.com": false, "*.apps.example.com": false,
		"davit.dev": true, "*.apps.davit.dev": true, "test.davit.dev": true,
	} {
		if err := a.check(name); (err == nil) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBackoffGrowsToItsLimit(t *testing.T) {
	var e entry
	for _, minutes := range []float64{5, 15, 45, 135, 360, 360} {
		if got := e.fail(time.Now()); got.Minutes() != minutes {
			t.Fatalf("got %v, want %v minutes", got, minutes)
		}
	}
}

func TestOnlyWantedNamesAreRenewedWithoutAVisitor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		s := &issued{wants: func(name string) bool { return name != "removed" }, entries: map[string]*entry{"never issued": {}}}
		for _, name := range []string{"kept", "removed"} {
			s.entries[name] = &entry{name: name}
			s.entries[name].receive(&tls.Certificate{Leaf: &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().Add(90 * day)}}, time.Time{})
		}
		time.Sleep(59 * day)
		if got := s.sweep(); got != nil {
			t.Errorf("renewed early: %q", got)
		}
		time.Sleep(2 * day)
		if got := s.sweep(); !slices.Equal(got, []string{"kept"}) || s.entries["removed"] != nil {
			t.Errorf("renewed %q of %v", got, s.entries)
		}
	})
}
