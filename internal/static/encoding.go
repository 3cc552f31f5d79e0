package static

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
)

type encoding int

// The encodings, best first.
const (
	brotliEncoding encoding = iota
	gzipEncoding
	encodings
)

// level suits both encodings: higher ones hold up a deploy to save a few percent.
const level = 5

func (e encoding) String() string { return [encodings]string{"br", "gzip"}[e] }

// compress returns nothing if the encoding would not make data smaller.
func (e encoding) compress(data []byte) (form []byte, err error) {
	var out bytes.Buffer
	var w io.WriteCloser
	if e == brotliEncoding {
		w = brotli.NewWriterLevel(&out, level)
	} else if w, err = gzip.NewWriterLevel(&out, level); err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	if err = errors.Join(err, w.Close()); err != nil || out.Len() >= len(data) {
		return nil, err
	}
	return out.Bytes(), nil
}

// negotiate returns the form that Accept-Encoding headers rate highest, or false for the plain file.
func negotiate(accept []string, forms [encodings]span) (best encoding, ok bool) {
	var top float64
	for e := range encodings {
		if forms[e].Size <= 0 {
			continue
		}
		if q := quality(accept, e.String()); q > top {
			best, top = e, q
		}
	}
	return best, top > 0 && top >= quality(accept, "identity")
}

// quality returns the weight that Accept-Encoding headers give a coding, by name or through "*".
func quality(accept []string, coding string) (wildcard float64) {
	for _, line := range accept {
		for item := range strings.SplitSeq(line, ",") {
			name, parameter, _ := strings.Cut(item, ";")
			if name = strings.TrimSpace(name); strings.EqualFold(name, coding) {
				return weight(parameter)
			} else if name == "*" {
				wildcard = weight(parameter)
			}
		}
	}
	return wildcard
}

func weight(parameter string) float64 {
	key, value, _ := strings.Cut(parameter, "=")
	if !strings.EqualFold(strings.TrimSpace(key), "q") {
		return 1
	}
	q, _ := strconv.ParseFloat(strings.TrimSpace(value), 64) // What cannot be read is a refusal.
	return q
}
