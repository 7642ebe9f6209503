package result

import (
	"encoding/json"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// CloudEvents intermediaries need only pass events of 64 KiB, so the parts of an event are bounded.
const (
	maxValueBytes = 16 << 10
	maxTextBytes  = 1 << 10
)

// Value is a policy's value as events and JSON plans show it, without secrets.
type Value struct {
	// State is "set", "unset" or "unknown".
	State string `json:"state"`
	// Value is left out unless the policy is set, and when it is very large.
	Value json.RawMessage `json:"value,omitempty"`
	Text  string          `json:"text"`
}

// RedactedValue returns a policy's value without its secrets, and shortened if it is large.
func RedactedValue(kind *policy.Kind, key resource.Key, v resource.Value) *Value {
	shown := &Value{State: "set", Text: Clip(kind.Show(key, v))}
	switch redacted := kind.Redact(key, v); {
	case v.Err != nil:
		shown.State = "unknown"
	case v.IsUnset():
		shown.State = "unset"
	case len(redacted.JSON) <= maxValueBytes:
		shown.Value = json.RawMessage(redacted.JSON)
	}
	return shown
}

// Clip shortens a text to the length that an event or a ledger record may hold.
func Clip(text string) string { return diag.Clip(text, maxTextBytes) }
