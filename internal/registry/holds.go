package registry

import (
	"maps"
	"time"

	"github.com/opencontainers/go-digest"
)

// pushGrace is how long a push may pause before what it has sent is given up.
const pushGrace = time.Hour

// step is one request of a push.
type step struct {
	repo string
	// reference is the tag or digest of the manifest that the request addresses, or "".
	reference string
	// offers is what the client will count on if the request succeeds: a blob or an untagged
	// manifest that it has uploaded or found. It may be "".
	offers digest.Digest
	// manifest is the manifest that the request stores, or "", and needs is what that refers to.
	manifest digest.Digest
	needs    []digest.Digest
}

func (s step) keys() []string {
	keys := []string{s.repo, tagKey(s.repo, s.reference)}
	for _, d := range append([]digest.Digest{s.offers, s.manifest}, s.needs...) {
		if d != "" {
			keys = append(keys, string(d))
		}
	}
	return keys
}

func tagKey(repo, tag string) string { return repo + "#" + tag }

// holds protects what pushes are working with, by digest, repository name or [tagKey].
//
// A push claims each blob that it uploads or finds, and its manifest settles those claims. So a
// finished push leaves nothing held, and only an abandoned one has to wait out pushGrace.
type holds map[string]hold

type hold struct {
	requests int       // in flight
	claims   int       // not yet settled by a manifest
	used     time.Time // when a request last succeeded
}

func (hs holds) begin(s step) {
	for _, key := range s.keys() {
		h := hs[key]
		h.requests++
		hs[key] = h
	}
}

func (hs holds) end(s step, succeeded bool, now time.Time) {
	if succeeded {
		hs.claim(s.offers, +1, now)
		for _, d := range s.needs {
			hs.claim(d, -1, now)
		}
	}
	for _, key := range s.keys() {
		h := hs[key]
		h.requests--
		if succeeded {
			h.used = now
		}
		hs[key] = h
		if h == (hold{}) {
			delete(hs, key)
		}
	}
}

func (hs holds) claim(d digest.Digest, change int, now time.Time) {
	h, ok := hs[string(d)]
	if !ok {
		return
	}
	if now.Sub(h.used) >= pushGrace {
		h.claims = 0
	}
	h.claims = max(0, h.claims+change)
	hs[string(d)] = h
}

// held reports whether key must be spared by a collection that began looking at the time since.
// What was used after that may belong to a manifest that the collection has not seen.
func (hs holds) held(key string, since time.Time) bool {
	h, ok := hs[key]
	return ok && (h.requests > 0 || !h.used.Before(since) || h.claims > 0 && since.Sub(h.used) < pushGrace)
}

// forget drops the holds that no collection from now on would heed.
func (hs holds) forget(now time.Time) {
	maps.DeleteFunc(hs, func(key string, _ hold) bool { return !hs.held(key, now) })
}
