package static

import (
	"path"
	"strings"
)

const (
	digits    = "0123456789"
	lowers    = "abcdefghijklmnopqrstuvwxyz"
	uppers    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hashChars = 8 // what Vite and esbuild write, and the least that others do
)

// Hashed reports whether a path may name a file by its content, so that an earlier Release can
// answer for it. It errs towards yes for scripts and styles, whose loss breaks an open page.
func Hashed(urlPath string) bool {
	a, ok := parseAsset(urlPath)
	if !ok || a.reserved {
		return ok
	}
	hex, short := a.hexHash(), a.shortHash()
	if a.code {
		return hex != "" || short != ""
	}
	return pieces(hex) > 1 || pieces(short) > 2 || strings.ContainsAny(short, uppers)
}

// immutable reports whether a path surely names a file by its content. It errs towards no, since
// nothing can call back what a browser was told to keep.
func immutable(urlPath string) bool {
	a, ok := parseAsset(urlPath)
	if !ok || a.reserved {
		return ok
	}
	hex, short := a.hexHash(), a.shortHash()
	mixedCase := strings.ContainsAny(short, uppers) && strings.ContainsAny(short, lowers)
	if !a.code {
		return pieces(hex) > 3 || a.bundled && mixedCase && pieces(short) > 4
	}
	return pieces(hex) > 2 || pieces(short) > 4 || a.bundled && mixedCase && !wordy(short)
}

// asset is what a path says about a file.
type asset struct {
	stem string
	// reserved is set in a directory where a framework puts nothing but hashed files.
	reserved bool
	// bundled is set in a directory where bundlers put their output, and people their own files.
	bundled bool
	code    bool
}

func parseAsset(urlPath string) (asset, bool) {
	dir, name := path.Split(strings.TrimSuffix(urlPath, ".map"))
	ext := path.Ext(name)
	if ext == "" || ext == ".html" || ext == ".htm" || strings.HasSuffix(urlPath, "/_nuxt/builds/latest.json") {
		return asset{}, false
	}
	in := func(part string) bool { return strings.Contains(dir, part) }
	return asset{
		stem:     strings.TrimSuffix(name, ext),
		reserved: in("/_next/static/") || in("/_app/immutable/") || in("/_astro/") || in("/_nuxt/"),
		bundled:  in("/assets/"),
		code:     ext == ".js" || ext == ".mjs" || ext == ".css" || ext == ".wasm",
	}, true
}

// hexHash returns the last part of the name that is a long hexadecimal number.
func (a asset) hexHash() string {
	for rest := a.stem; len(rest) >= hashChars; {
		i := strings.LastIndexAny(rest, ".-_")
		if part := rest[i+1:]; len(part) >= hashChars && strings.Trim(part, digits+"abcdef") == "" {
			return part
		}
		rest = rest[:max(i, 0)]
	}
	return ""
}

// shortHash returns the end of the name if it has the shape of Vite's, in base 64.
func (a asset) shortHash() string {
	i := len(a.stem) - hashChars
	if i < 1 || a.stem[i-1] != '-' && a.stem[i-1] != '.' || strings.Trim(a.stem[i:], digits+lowers+uppers+"-_") != "" {
		return ""
	}
	return a.stem[i:]
}

// pieces counts words and numbers. People write few and long ones, and chance many and short.
func pieces(s string) (n int) {
	for s != "" {
		rest := strings.TrimLeft(s, digits)
		if rest == s {
			rest = strings.TrimLeft(strings.TrimLeft(s, uppers), lowers)
		}
		if rest == s {
			rest = s[1:]
		} else {
			n++
		}
		s = rest
	}
	return n
}

// wordy reports whether s has what looks like a syllable, a year or a list.
func wordy(s string) bool {
	for i := range len(s) - 2 {
		run := s[i : i+3]
		if strings.Trim(run, digits) == "" || strings.Trim(run, lowers) == "" && strings.ContainsAny(run, "aeiouy") {
			return true
		}
	}
	return strings.Count(s, "-")+strings.Count(s, "_") > 1
}
