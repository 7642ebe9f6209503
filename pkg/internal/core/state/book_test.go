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
	books := []*Book{NewBook(), NewBook()}
	for step := range 2000 {
		book := books[random.IntN(2)]
		record := &Record{Source: fmt.Sprint(random.IntN(2)), ID: resource.ID{Kind: resource.Tenant, Name: fmt.Sprint(random.IntN(4))}}
		switch random.IntN(6) {
		case 0:
			books[random.IntN(2)] = book.Clone()
		case 1:
			book.Drop(record.Source, record.ID)
		default:
			book.Put(record)
		}
		for _, book := range books {
			var want []*Record
			for name := range 4 {
				want = append(want, book.Others("", resource.ID{Kind: resource.Tenant, Name: fmt.Sprint(name)})...)
			}
			if got := book.Records(""); !slices.Equal(got, want) {
				t.Fatalf("step %d: got %v, want %v", step, got, want)
			}
		}
	}
}
