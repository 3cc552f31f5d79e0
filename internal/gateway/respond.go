package gateway

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/access"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/wire"
)

const (
	// maxBody bounds every request but an upload.
	maxBody = 4 << 20
	// writeTimeout ends a stream that its caller has stopped reading.
	writeTimeout = 10 * time.Minute
)

// reply answers with one JSON value.
func reply[T any](f func(request) (T, error)) handler {
	return func(w http.ResponseWriter, r request) error {
		value, err := f(r)
		if err != nil {
			return err
		}
		writeJSON(w, http.StatusOK, value)
		return nil
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the caller has gone.
}

func decode[T any](r request) (value T, err error) {
	body := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	body.DisallowUnknownFields()
	if err := body.Decode(&value); err != nil {
		return value, badBody(err)
	}
	return value, nil
}

func badBody(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.Errorf(fault.TooLarge, "the request is over the limit of %d MiB; send less at once", maxBody>>20)
	}
	return fault.Errorf(fault.Invalid, "cannot read the request: %w; check that the client and the server are of one version", err)
}

// stream sends events as lines of JSON. It is safe for concurrent use.
type stream struct {
	mu      sync.Mutex
	w       http.ResponseWriter
	started bool
}

// streamed answers with events, and ends them with the app or an error.
func streamed(f func(request, *stream) (wire.App, error)) handler {
	return func(w http.ResponseWriter, r request) error {
		s := &stream{w: w}
		switch app, err := f(r, s); {
		case err == nil:
			s.send(wire.Event{Done: &app})
		case !s.started:
			return err
		case r.Context().Err() == nil:
			s.send(wire.Event{Error: describeError(err)})
		}
		return nil
	}
}

// send drops errors: a caller that has gone ends the request's context.
func (s *stream) send(event wire.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", "application/x-ndjson")
		s.w.Header().Set("Cache-Control", "no-store")
	}
	conn := http.NewResponseController(s.w)
	_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	_ = json.NewEncoder(s.w).Encode(event)
	_ = conn.Flush()
	_ = conn.SetWriteDeadline(time.Time{})
}

func describeError(err error) *wire.Error {
	reason := fault.Reason(err)
	switch {
	case reason != "":
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		reason = fault.Invalid
	case apierrors.IsForbidden(err):
		reason = fault.Forbidden
	case apierrors.IsNotFound(err):
		reason = fault.NotFound
	case apierrors.IsRequestEntityTooLargeError(err):
		reason = fault.TooLarge
	}
	return &wire.Error{Reason: reason, Message: err.Error()}
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	failure, status := describeError(err), http.StatusUnprocessableEntity
	switch failure.Reason {
	case "":
		status = http.StatusServiceUnavailable
		if r.Context().Err() == nil {
			slog.WarnContext(r.Context(), "admin request failed", "route", r.Pattern, "error", err)
		}
	case fault.Invalid:
		status = http.StatusBadRequest
	case fault.Forbidden:
		status = http.StatusForbidden
	case fault.NotFound:
		status = http.StatusNotFound
	case fault.Conflict:
		status = http.StatusConflict
	case fault.TooLarge:
		status = http.StatusRequestEntityTooLarge
	}
	if errors.Is(err, access.ErrUnknownToken) {
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", `Bearer realm="davit"`)
		if takesPassword(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="davit"`)
		}
	}
	writeJSON(w, status, failure)
}
