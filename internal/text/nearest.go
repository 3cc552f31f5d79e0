package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWord is the length past which a word is no slip of the fingers, and not worth comparing.
const maxWord = 256

// Nearest returns the known word that word most resembles, ignoring case, for a "did you mean".
// The first wins a tie. It reports false if none is close enough to have been meant.
func Nearest(word string, known []string) (string, bool) {
	if len(word) > maxWord {
		return "", false
	}
	word = strings.ToLower(word)
	nearest, found := "", false
	within := min(max(2, len(word)/2), len(word)-1)
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(k)); d <= within {
			nearest, found, within = k, true, d-1
		}
	}
	return nearest, found
}
