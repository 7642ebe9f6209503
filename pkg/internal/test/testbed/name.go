package testbed

import (
	"crypto/rand"
	"regexp"
	"strings"
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a lower-case name, valid for a tenant, that no other test or
// earlier run has used. Any prefix will do, including t.Name().
func Name(prefix string) string {
	name := strings.ToLower(prefix + "-" + rand.Text()[:8])
	return strings.TrimPrefix(unsafeInName.ReplaceAllString(name, "-"), "-")
}
