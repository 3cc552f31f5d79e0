package server

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func routeLogs(log *slog.Logger) {
	slog.SetDefault(log)
	ctrllog.SetLogger(logr.FromSlogHandler(quiet{log.Handler(), slog.LevelWarn}))
	klog.SetLogger(logr.FromSlogHandler(quiet{log.Handler(), slog.LevelDebug}))
}

// quiet lowers the levels of the Kubernetes libraries, which narrate their work at info level and
// call it an error when a client hangs up or a write has to be repeated.
type quiet struct {
	slog.Handler
	// failure is the level that an error is given.
	failure slog.Level
}

func (q quiet) Enabled(ctx context.Context, level slog.Level) bool {
	if level >= slog.LevelError {
		return q.Handler.Enabled(ctx, q.failure)
	}
	return level >= slog.LevelInfo && q.Handler.Enabled(ctx, slog.LevelDebug)
}

func (q quiet) Handle(ctx context.Context, r slog.Record) error {
	level := slog.LevelDebug
	if r.Level >= slog.LevelError && !routine(r) {
		level = q.failure
	}
	if r.Level = level; !q.Handler.Enabled(ctx, level) {
		return nil
	}
	return q.Handler.Handle(ctx, r)
}

func routine(r slog.Record) bool {
	for attr := range r.Attrs {
		if err, ok := attr.Value.Any().(error); ok && (apierrors.IsConflict(err) || errors.Is(err, context.Canceled)) {
			return true
		}
	}
	return false
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quiet{q.Handler.WithAttrs(attrs), q.failure}
}

func (q quiet) WithGroup(name string) slog.Handler {
	return quiet{q.Handler.WithGroup(name), q.failure}
}
