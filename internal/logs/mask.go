package logs

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// MinSecretSize is the length of the shortest secret that is masked. Shorter values, such as "true"
// or "5432", would riddle a log, and their places would give them away.
const MinSecretSize = 8

const mask = "***"

// masker replaces secrets in a stream of clean text. It holds back an ending that may be the start
// of a secret, so its result does not depend on how the stream is split.
type masker struct {
	secrets [][]byte
	held    []byte
	covered int // how much of held the last mask already stands for
}

// span is the place of a secret in a text.
type span struct{ start, end int }

func newMasker(values []string) masker {
	var forms []string
	add := func(s string) {
		// The space around a secret is often lost on the way to the log.
		if trimmed := strings.TrimSpace(s); len(trimmed) >= MinSecretSize {
			forms = append(forms, trimmed)
		} else if s = strings.Trim(s, "\n"); len(s) >= MinSecretSize && trimmed != "" {
			forms = append(forms, s)
		}
	}
	for _, value := range values {
		value = clean(value)
		add(value)
		for line := range strings.Lines(value) {
			add(line)
		}
	}
	slices.Sort(forms)
	var m masker
	for _, form := range slices.Compact(forms) {
		m.secrets = append(m.secrets, []byte(form))
	}
	return m
}

// next returns as much of the stream as is now certain.
func (m *masker) next(text []byte) []byte {
	if len(m.secrets) == 0 {
		return text
	}
	text = slices.Concat(m.held, text)
	certain := m.opening(text)
	masked, end := m.replace(text, m.find(text), certain)
	m.held, m.covered = append([]byte(nil), text[certain:]...), end-certain
	return masked
}

// rest returns what is left if the stream ends with text. A secret that is cut short is masked too.
func (m *masker) rest(text []byte) []byte {
	text = slices.Concat(m.held, text)
	spans := m.find(text)
	if held := bytes.TrimRight(m.held, "\n"); len(held) >= MinSecretSize {
		spans = slices.Insert(spans, 0, span{0, len(held)})
	}
	masked, _ := m.replace(text, spans, len(text))
	return masked
}

// replace masks the spans that start before limit, with one mask for those that overlap. It returns
// the result, and how much of text that stands for.
func (m *masker) replace(text []byte, spans []span, limit int) ([]byte, int) {
	var masked []byte
	end := m.covered
	for _, s := range spans {
		if s.start >= limit {
			break
		}
		if s.start >= end {
			masked = append(append(masked, text[end:s.start]...), mask...)
		}
		end = max(end, s.end)
	}
	if end < limit {
		return append(masked, text[end:limit]...), limit
	}
	return masked, end
}

// find returns the places of all secrets, in order.
func (m *masker) find(text []byte) []span {
	var spans []span
	for _, secret := range m.secrets {
		for from := 0; ; from++ {
			i := bytes.Index(text[from:], secret)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// opening returns the first place from which the rest of text is an unfinished secret, or its length.
func (m *masker) opening(text []byte) int {
	first := len(text)
	for _, secret := range m.secrets {
		for i := max(0, len(text)-len(secret)+1); i < first; i++ {
			if text[i] == secret[0] && bytes.HasPrefix(secret, text[i:]) {
				first = i
			}
		}
	}
	return first
}
