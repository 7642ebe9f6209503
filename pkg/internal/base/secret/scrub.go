package secret

import (
	"encoding/json"
	"strings"
)

const (
	// shortest keeps values such as "1" or "on" from being masked all over a message.
	shortest = 4
	ellipsis = "…"
)

// Scrub masks a secret that a reply has echoed: as it is, as JSON, with its white space folded, or cut off by an ellipsis.
func Scrub(message, secret string) string {
	quoted, _ := json.Marshal(secret)
	for _, form := range []string{secret, string(quoted[1 : len(quoted)-1])} {
		for _, form := range []string{form, strings.Join(strings.Fields(form), " ")} {
			if len(form) >= shortest {
				message = scrubCut(strings.ReplaceAll(message, form, Mask), form)
			}
		}
	}
	return message
}

func scrubCut(message, secret string) string {
	parts := strings.Split(message, ellipsis)
	for i, part := range parts[:len(parts)-1] {
		for kept := min(len(secret), len(part)); kept >= shortest; kept-- {
			if before, found := strings.CutSuffix(part, secret[:kept]); found {
				parts[i] = before + Mask
				break
			}
		}
	}
	return strings.Join(parts, ellipsis)
}
