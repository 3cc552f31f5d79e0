package registry

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/sirupsen/logrus"
)

// routeLogs sends Distribution's log to slog at debug level. Distribution can be given no logger
// but logrus's standard one. Calling this again changes nothing.
func routeLogs() {
	hooks := logrus.LevelHooks{}
	hooks.Add(toSlog{})
	logrus.StandardLogger().ReplaceHooks(hooks)
	logrus.SetFormatter(toSlog{})
	logrus.SetOutput(io.Discard)
}

// toSlog is a logrus hook that logs, and a formatter that spends no time on logrus's own output.
type toSlog struct{}

func (toSlog) Levels() []logrus.Level               { return logrus.AllLevels }
func (toSlog) Format(*logrus.Entry) ([]byte, error) { return nil, nil }

func (toSlog) Fire(e *logrus.Entry) error {
	ctx := context.Background()
	if !slog.Default().Enabled(ctx, slog.LevelDebug) {
		return nil
	}
	attrs := []slog.Attr{slog.String("message", e.Message)}
	// Fields are chosen by name because a request's URI has the token that continues an upload.
	for _, key := range []string{"http.request.method", "http.response.status", "vars.name", "vars.reference", "vars.digest", "err.code", "err.detail"} {
		if value, ok := e.Data[key]; ok {
			attrs = append(attrs, slog.String(key, fmt.Sprint(value)))
		}
	}
	slog.LogAttrs(ctx, slog.LevelDebug, "registry", attrs...)
	return nil
}
