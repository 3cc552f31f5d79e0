package etcd

import (
	"context"
	"log/slog"
	"slices"

	"go.uber.org/zap/zapcore"
)

// slogCore sends etcd's log to the default slog logger. Only its errors concern an operator.
type slogCore struct{ fields []zapcore.Field }

func slogLevel(level zapcore.Level) slog.Level {
	if level >= zapcore.ErrorLevel {
		return slog.LevelError
	}
	return slog.LevelDebug
}

func (slogCore) Enabled(level zapcore.Level) bool {
	return level > zapcore.DebugLevel && slog.Default().Enabled(context.Background(), slogLevel(level))
}

func (c slogCore) With(fields []zapcore.Field) zapcore.Core {
	return slogCore{slices.Concat(c.fields, fields)}
}

func (c slogCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c slogCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	values := zapcore.NewMapObjectEncoder()
	attrs := []slog.Attr{slog.String("component", "etcd")}
	for _, field := range slices.Concat(c.fields, fields) {
		field.AddTo(values)
		attrs = append(attrs, slog.Any(field.Key, values.Fields[field.Key]))
	}
	level := slogLevel(entry.Level)
	if entry.Message == "failed to update storage version" {
		level = slog.LevelDebug // a new database gets this until its first commit, and etcd tries again
	}
	slog.LogAttrs(context.Background(), level, entry.Message, attrs...)
	return nil
}

func (slogCore) Sync() error { return nil }
