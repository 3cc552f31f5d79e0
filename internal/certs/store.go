package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// renewalShare is how much of a certificate's life is left when it is renewed.
	renewalShare = 1.0 / 3
	// keepExpired is how long an expired certificate stays on disk.
	keepExpired = 7 * 24 * time.Hour
)

// store has certmagic make keys, get and renew certificates, and keep them on disk.
type store struct {
	authority *authority
	cache     *certmagic.Cache
	magic     *certmagic.Config
}

func newStore(a *authority) *store {
	s := &store{authority: a}
	s.cache = certmagic.NewCache(certmagic.CacheOptions{
		Logger:           zapLog(),
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return s.magic, nil },
	})
	s.cache.Stop() // Its upkeep would renew hosts that no app owns any more, in goroutines that nobody waits for.
	s.magic = certmagic.New(s.cache, certmagic.Config{
		Issuers: []certmagic.Issuer{a}, Storage: a.storage, Logger: zapLog(),
		KeySource: certmagic.StandardKeyGenerator{KeyType: certmagic.P256}, RenewalWindowRatio: renewalShare,
		OCSP: certmagic.OCSPConfig{DisableStapling: true}, DisableARI: true,
	})
	return s
}

func (s *store) load(ctx context.Context, name string) (*tls.Certificate, error) {
	cert, err := s.magic.CacheManagedCertificate(ctx, name)
	if err != nil {
		return nil, err
	}
	s.cache.Remove([]string{cert.Hash()})
	return &cert.Certificate, nil
}

// order gets a certificate in place of whatever is stored.
func (s *store) order(ctx context.Context, name string) (*tls.Certificate, error) {
	_, err := s.load(ctx, name)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		err = s.magic.RenewCertSync(ctx, name, true)
	case errors.Is(err, fs.ErrNotExist) || !unreadable:
		// A kill between two writes may have left a key without its certificate.
		if err = s.magic.Storage.Delete(ctx, certmagic.StorageKeys.CertsSitePrefix(s.authority.IssuerKey(), name)); err == nil {
			err = s.magic.ObtainCertSync(ctx, name)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.load(ctx, name)
}

// prune deletes the certificates that expired long ago.
func (s *store) prune(ctx context.Context) {
	err := certmagic.CleanStorage(ctx, s.magic.Storage, certmagic.CleanStorageOptions{
		Logger: s.magic.Logger, ExpiredCerts: true, ExpiredCertGracePeriod: keepExpired,
	})
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "cannot delete expired certificates", "error", err)
	}
}

// unlocked is storage without lock files, which a kill would leave behind. One process has the
// directory, and it works on each name in one goroutine at a time.
type unlocked struct{ certmagic.Storage }

func newStorage(dir string) certmagic.Storage { return unlocked{&certmagic.FileStorage{Path: dir}} }

func (unlocked) Lock(context.Context, string) error   { return nil }
func (unlocked) Unlock(context.Context, string) error { return nil }

// debugLog takes the libraries' lines, which tell of one failure several times over.
func debugLog() io.Writer {
	return slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug).Writer()
}

func zapLog() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(debugLog()), zap.InfoLevel))
}
