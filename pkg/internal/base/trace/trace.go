// Package trace passes a W3C traceparent from a trigger on to the events that it causes.
package trace

import (
	"regexp"
	"strings"
)

// Name is the name of both the HTTP header and the CloudEvent extension.
const Name = "traceparent"

var parent = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$`)

// Parent returns the first valid traceparent among texts, or "". It validates them because no signature covers them.
func Parent(texts ...string) string {
	for _, text := range texts {
		if ids := parent.FindStringSubmatch(text); ids != nil && strings.Trim(ids[1], "0") != "" && strings.Trim(ids[2], "0") != "" {
			return text
		}
	}
	return ""
}
