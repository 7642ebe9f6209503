package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func TestRecordsStayInOrderThroughChangesAndClones(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	ledgers := []*Ledger{NewLedger(), NewLedger()}
	for step := range 2000 {
		ledger := ledgers[random.IntN(2)]
		record := &Record{Source: fmt.Sprint(random.IntN(2)), ID: resource.ID{Kind: resource.Tenant, Name: fmt.Sprint(random.IntN(4))}}
		switch random.IntN(6) {
		case 0:
			ledgers[random.IntN(2)] = ledger.Clone()
		case 1:
			ledger.Drop(record.Source, record.ID)
		default:
			ledger.Put(record)
		}
		for _, ledger := range ledgers {
			var want []*Record
			for name := range 4 {
				want = append(want, ledger.Others("", resource.ID{Kind: resource.Tenant, Name: fmt.Sprint(name)})...)
			}
			if got := ledger.Records(""); !slices.Equal(got, want) {
				t.Fatalf("step %d: got %v, want %v", step, got, want)
			}
		}
	}
}
