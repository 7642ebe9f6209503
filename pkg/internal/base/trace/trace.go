// Package trace passes a W3C traceparent from a trigger on to the events that it causes.
package trace

import (
	"regexp"
	"strings"
)

// Name is that of the HTTP header and of the CloudEvent extension.
const Name = "traceparent"

var parent = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$`)

// Parent returns the first of the texts that is a valid traceparent, or "". They come from outside, unsigned.
func Parent(texts ...string) string {
	for _, text := range texts {
		if ids := parent.FindStringSubmatch(text); ids != nil && strings.Trim(ids[1], "0") != "" && strings.Trim(ids[2], "0") != "" {
			return text
		}
	}
	return ""
}
