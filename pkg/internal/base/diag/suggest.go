package diag

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a misspelling of, if any is close.
func Nearest(word string, candidates []string) (string, bool) {
	best, bestDistance := "", len(word)/3+2
	if len(word) > 200 {
		return "", false
	}
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// IsTypo reports whether word is within two edits of a candidate, ignoring case. That is stricter than Nearest.
func IsTypo(word string, candidates []string) bool {
	nearest, found := Nearest(word, candidates)
	return found && levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(nearest)) <= 2
}

// Suggest returns advice for a word that is not among the candidates.
func Suggest(word string, candidates []string) string {
	if nearest, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(candidates) == 0 || len(candidates) > 12 {
		return "remove it, or look its name up in the reference"
	}
	return "use one of " + strings.Join(candidates, ", ")
}
