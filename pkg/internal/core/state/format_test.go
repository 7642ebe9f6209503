package state

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/golden"
)

// version1 is what a release has written. Lines are added to the file for new fields, and never changed.
func version1(t testing.TB) []Entry {
	t.Helper()
	text, err := os.ReadFile("testdata/version1.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var stored []Entry
	for line := range strings.Lines(string(text)) {
		key, payload, _ := strings.Cut(strings.TrimSpace(line), "\t")
		stored = append(stored, Entry{key, []byte(payload)})
	}
	return stored
}

// entriesOf writes a ledger again, by key.
func entriesOf(ledger *Ledger) map[string]string {
	entries := []Entry{ledger.Cluster.Entry()}
	for _, source := range ledger.Sources {
		entries = append(entries, source.Entry())
	}
	for _, suspension := range ledger.suspensions {
		entries = append(entries, suspension.Entry())
	}
	for _, watch := range ledger.watches {
		entries = append(entries, watch.Entry())
	}
	for _, approval := range ledger.approvals {
		entries = append(entries, approval.Entry())
	}
	for _, awaited := range ledger.Awaited {
		entries = append(entries, awaited.Entry())
	}
	for _, record := range ledger.Records("") {
		entries = append(entries, record.Entry())
	}
	payloads := map[string]string{}
	for _, e := range entries {
		payloads[e.Key] = string(e.Payload)
	}
	return payloads
}

func TestVersion1IsReadWhole(t *testing.T) {
	ledger := NewLedger()
	for _, stored := range version1(t) {
		if err := ledger.Apply(stored); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(stored.Payload), entriesOf(ledger)[stored.Key]); diff != "" || !ledger.Keys()[stored.Key] || ledger.Size() != len(ledger.Keys()) {
			t.Errorf("%s is among the keys %v? (-stored +written again):\n%s", stored.Key, ledger.Keys(), diff)
		}
	}
	var tombstones []Entry
	for _, record := range ledger.Records("") {
		tombstones = append(tombstones, record.Tombstone())
	}
	for _, suspension := range ledger.Suspensions(time.Time{}) {
		tombstones = append(tombstones, suspension.Tombstone())
	}
	for _, watch := range ledger.watches {
		watch.Writes = nil
		tombstones = append(tombstones, watch.Entry())
	}
	tombstones = append(tombstones, ledger.Approvals("")[0].Tombstone(), ledger.Awaited["platform"].Tombstone())
	for _, tombstone := range tombstones {
		if err := ledger.Apply(tombstone); err != nil {
			t.Fatal(err)
		}
	}
	if len(ledger.Suspensions(time.Time{}))+len(ledger.Records(""))+len(ledger.watches)+len(ledger.approvals)+len(ledger.Awaited) > 0 {
		t.Fatal("a tombstone deleted nothing")
	}
}

func TestVersion1HasEveryField(t *testing.T) {
	var stored []envelope
	for _, e := range version1(t) {
		var content envelope
		if err := json.Unmarshal(e.Payload, &content); err != nil {
			t.Fatal(err)
		}
		stored = append(stored, content)
	}
	if missing := golden.NeverSet(stored); len(missing) > 0 {
		t.Errorf("add a line to version1.tsv that has %v", missing)
	}
}

func FuzzLedgerRecordsReadBack(f *testing.F) {
	stored := version1(f)
	for _, e := range stored {
		f.Add(e.Key, e.Payload)
		f.Add(e.Key, []byte{})
	}
	f.Fuzz(func(t *testing.T, key string, payload []byte) {
		ledger := NewLedger()
		for _, e := range stored {
			if err := ledger.Apply(e); err != nil {
				t.Fatal(err)
			}
		}
		before := entriesOf(ledger)
		if err := ledger.Apply(Entry{key, payload}); err != nil && !maps.Equal(before, entriesOf(ledger)) {
			t.Fatalf("the ledger changed despite %v", err)
		}
		again := NewLedger()
		for key, payload := range entriesOf(ledger) {
			if err := again.Apply(Entry{key, []byte(payload)}); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(entriesOf(ledger), entriesOf(again)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWhatIsNotOursIsRefused(t *testing.T) {
	for payload, want := range map[string]string{`{"version":2,"resource":7}`: "upgrade pulsync", `{"suspension":{"since":"now"},"version":2}`: "upgrade pulsync", `{"resource":{}}`: "not a pulsync record", "hello": "not a pulsync record"} {
		if err := NewLedger().Apply(Entry{"k", []byte(payload)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", payload, err, want)
		}
	}
}
