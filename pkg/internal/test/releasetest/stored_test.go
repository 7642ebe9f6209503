package releasetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// decodeJSON decodes JSON without a Go type, which could drop a field on both sides of a comparison.
func decodeJSON(t *testing.T, text []byte) (value any) {
	t.Helper()
	must.NoError(t, json.Unmarshal(text, &value))
	return value
}

// encoded is what this tree would write for one key of a ledger, or nil if the ledger lacks it.
func encoded(ledger *state.Ledger, key string) []byte {
	entries := []state.Entry{ledger.Cluster.Entry()}
	for _, source := range ledger.Sources {
		entries = append(entries, source.Entry())
	}
	for _, suspension := range ledger.Suspensions(time.Time{}) {
		entries = append(entries, suspension.Entry())
	}
	for _, record := range ledger.Records("") {
		entries = append(entries, record.Entry())
	}
	if i := slices.IndexFunc(entries, func(e state.Entry) bool { return e.Key == key }); i >= 0 {
		return entries[i].Payload
	}
	return nil
}

func TestTheReleasedLedgerIsReadWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		ledger := state.NewLedger()
		for _, m := range r.ledger(t) {
			must.NoError(t, ledger.Apply(state.Entry{Key: m.Key, Payload: m.Payload}))
			again := encoded(ledger, m.Key)
			if m.Payload == nil || again == nil {
				if m.Payload != nil || again != nil {
					t.Fatalf("%s was stored as %q, and is now %q", m.Key, m.Payload, again)
				}
			} else if diff := cmp.Diff(decodeJSON(t, m.Payload), decodeJSON(t, again)); diff != "" {
				t.Errorf("%s (-stored +written again):\n%s", m.Key, diff)
			}
		}
	})
}

func TestTheReleasedEventsAreReadWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, line := range r.lines(t, "events.jsonl") {
			event, err := outcome.Parse([]byte(line))
			must.NoError(t, err)
			cloudEvent, err := event.CloudEvent()
			must.NoError(t, err)
			again, err := json.Marshal(cloudEvent)
			must.NoError(t, err)
			if diff := cmp.Diff(decodeJSON(t, []byte(line)), decodeJSON(t, again)); diff != "" {
				t.Errorf("%s (-stored +written again):\n%s", event.Type, diff)
			}
		}
	})
}

// recordShapes records "PATH" and "PATH=VALUE" for everything in a JSON value that is not zero.
func recordShapes(seen map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			recordShapes(seen, strings.ReplaceAll(path+"."+name, " .", " "), inner)
		}
	case []any:
		for _, item := range value {
			recordShapes(seen, path, item)
		}
	default:
		if value == false || value == "" || value == 0.0 {
			return
		}
		seen[fmt.Sprint(path, "=", value)] = true
	}
	seen[path] = true
}

func TestTheCapturesHaveEveryShape(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		seen, inBatch := map[string]bool{}, map[int]int{}
		for _, m := range r.ledger(t) {
			if inBatch[m.Batch]++; inBatch[m.Batch] > 1 && strings.HasPrefix(m.Key, "source/") {
				seen["a packed ledger"] = true
			}
			if sort, _, _ := strings.Cut(m.Key, "/"); m.Payload == nil {
				seen["the tombstone of a "+sort] = true
			} else {
				recordShapes(seen, "ledger ", decodeJSON(t, m.Payload))
			}
		}
		for _, line := range r.lines(t, "events.jsonl") {
			recordShapes(seen, "event ", decodeJSON(t, []byte(line)))
		}

		want := []string{"a packed ledger", "the tombstone of a resource", "the tombstone of a suspension", "event traceparent"}
		for _, trigger := range []string{"cli", "push", "sweep", "cr"} {
			want = append(want, "event data.trigger="+trigger)
		}
		for _, line := range r.lines(t, "interface.txt") {
			_, constant, _ := strings.Cut(line, " = ")
			switch {
			case strings.HasPrefix(line, "ledger "), strings.HasPrefix(line, "event "):
				want = append(want, line)
			case strings.HasPrefix(line, "go pkg/outcome.") && strings.HasPrefix(constant, `"io.pulsync.`):
				want = append(want, "event type="+strings.Trim(constant, `"`))
			}
		}
		for _, shape := range want {
			if !seen[shape] {
				t.Errorf("nothing that was captured has %s; add a step to TestPin that makes it", shape)
			}
		}
	})
}
