package resource

import (
	"strings"
	"testing"
)

// Ledgers hold digests, so their values may never change.
func TestDigestsAreStable(t *testing.T) {
	for want, parts := range map[string][]string{
		"ed4155066cc5e4ccadca0228": {"a", "", "bc"},
		"f6b26572a562fadb7e167a2c": {strings.Repeat("x", 1000)},
	} {
		if got := Digest(parts...); got != want {
			t.Errorf("Digest(%.10q) = %s, want %s", parts, got, want)
		}
	}
}
