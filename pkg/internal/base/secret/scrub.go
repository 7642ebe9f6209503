package secret

import (
	"encoding/json"
	"strings"
)

const (
	// minScrubbed is the length of the shortest secret that is masked. Values such as "1" or "on" would match all over a message.
	minScrubbed = 4
	ellipsis    = "…"
)

// Scrub masks a secret that a reply has echoed: verbatim, JSON-escaped, with its white space collapsed, or truncated with an ellipsis.
func Scrub(message, secret string) string {
	quoted, _ := json.Marshal(secret)
	for _, form := range []string{secret, string(quoted[1 : len(quoted)-1])} {
		for _, form := range []string{form, strings.Join(strings.Fields(form), " ")} {
			if len(form) >= minScrubbed {
				message = scrubTruncated(strings.ReplaceAll(message, form, Mask), form)
			}
		}
	}
	return message
}

func scrubTruncated(message, secret string) string {
	parts := strings.Split(message, ellipsis)
	for i, part := range parts[:len(parts)-1] {
		for kept := min(len(secret), len(part)); kept >= minScrubbed; kept-- {
			if before, found := strings.CutSuffix(part, secret[:kept]); found {
				parts[i] = before + Mask
				break
			}
		}
	}
	return strings.Join(parts, ellipsis)
}
