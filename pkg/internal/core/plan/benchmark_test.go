package plan

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

// BenchmarkSkippingW200 is what a push spends on the resources that it did not change.
func BenchmarkSkippingW200(b *testing.B) {
	var snapshot source.Snapshot
	for name, text := range workload.W("t", 200).Files() {
		snapshot.Documents = append(snapshot.Documents, source.Document{Path: name, Data: []byte(text)})
	}
	loaded := load.Load(&snapshot, load.Options{Config: &config.Config{}, Offline: true})
	in := Input{Source: "s", Declared: loaded.Resources, Ledger: state.NewLedger()}
	for _, d := range in.Declared {
		in.Ledger.Put(&state.Record{Source: in.Source, ID: d.ID, Meta: d.Meta, Digest: Digest(d)})
	}
	for b.Loop() {
		for _, d := range in.Declared {
			if !in.Unchanged(d) {
				b.Fatal(d.ID, "has changed")
			}
		}
		if planned := Diff(in, in.Removals(), nil).Finish().Resources; len(planned) > 0 {
			b.Fatal(planned[0].ID, "is planned")
		}
	}
}
