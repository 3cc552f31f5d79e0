package logs

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Where a cleaner is within the escape sequences of ECMA-48.
const (
	inText         = iota
	inEscape       // after ESC
	inIntermediate // as in ESC ( B
	inControl      // as in ESC [ 31 m
	inString       // as in ESC ] 0;title BEL
)

// cleaner turns a stream meant for a terminal into valid UTF-8 whose only control characters are
// tab and line feed. Its result does not depend on how the stream is split.
type cleaner struct {
	state    int
	pending  []byte // the start of a character
	midLine  bool
	returned bool // a CR ended the last line, so an LF now adds nothing
}

func clean(s string) string {
	var c cleaner
	text := c.next([]byte(s))
	return string(append(text, c.rest()...))
}

func (c *cleaner) next(p []byte) []byte {
	if len(c.pending) > 0 {
		p = slices.Concat(c.pending, p)
	}
	text := make([]byte, 0, len(p))
	for utf8.FullRune(p) {
		r, size := utf8.DecodeRune(p)
		p = p[size:]
		switch {
		case r == '\n' || r == '\r':
			// A progress bar's CR at the start of a line makes no empty line. Any line end also ends
			// a sequence, so that a stray ESC cannot swallow the log.
			if c.midLine || r == '\n' && !c.returned {
				text = append(text, '\n')
			}
			c.returned = r == '\r' && (c.midLine || c.returned)
			c.state, c.midLine = inText, false
		case r == '\x1b':
			c.state = inEscape
		case c.state != inText && c.swallows(r):
		case r == '\t' || !unicode.IsControl(r):
			text = utf8.AppendRune(text, r)
			c.midLine = true
		}
	}
	c.pending = append(c.pending[:0], p...)
	return text
}

// swallows reports whether r is part of the current escape sequence, and moves through it.
func (c *cleaner) swallows(r rune) bool {
	switch {
	case c.state == inString:
		if r == '\a' {
			c.state = inText
		}
	case r < ' ' || r > '~':
		c.state = inText
		return false
	case c.state == inEscape && r == '[':
		c.state = inControl
	case c.state == inEscape && strings.ContainsRune("]PX^_", r):
		c.state = inString
	case c.state == inControl && r < '@':
	case r < '0':
		c.state = inIntermediate
	default:
		c.state = inText
	}
	return true
}

// rest returns what is left if the stream ends here.
func (c *cleaner) rest() []byte {
	if len(c.pending) == 0 || c.state == inString {
		return nil
	}
	return utf8.AppendRune(nil, utf8.RuneError)
}
