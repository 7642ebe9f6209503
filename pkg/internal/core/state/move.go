package state

import (
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Departure is the part of a resource that a source has claimed and no longer declares. Another source may take it over.
type Departure struct {
	Record *Record
	// Whole means that no manifest of the resource is left in the source.
	Whole bool
	// Keys are the policies that are no longer declared.
	Keys []resource.Key
}

// WholeDeparture is the Departure of a resource whose last manifest has left its source.
func WholeDeparture(record *Record) Departure {
	return Departure{Record: record, Whole: true, Keys: record.keys(nil)}
}

// To hands the claims over to another source, whose declaration of the resource is given. Step.Given is nil if that source has them all already.
//
// A source that is new to the resource takes the old one's place, so it gets every claim, and removes what
// its manifest omits. A source that has declared the resource before gets only what it declares, and the rest is released.
func (d Departure) To(ledger *Ledger, source string, declared *resource.Declared) (step Step, moves bool) {
	existing := ledger.Record(source, d.Record.ID)
	isNew := existing == nil || !existing.HasClaims()
	step = Step{From: d.Record, Keys: slices.DeleteFunc(slices.Clone(d.Keys), func(key resource.Key) bool {
		return !isNew && existing.Claims[key] != "" && existing.Claims[key] != d.Record.Claims[key] ||
			!declared.Values[key].IsSet() && (!isNew || !d.Whole)
	})}
	if !d.Whole {
		if len(step.Keys) == 0 {
			return Step{}, false
		}
		step.Kept = d.Record.without(step.Keys)
	}
	// Merging fails only for a policy that both claim with different values, and those were left out.
	step.Given, _ = step.merge(ledger, source)
	if existing != nil && existing.HasClaims() && step.Given.Owns == existing.Owns && maps.Equal(step.Given.Claims, existing.Claims) && slices.Equal(step.Given.Seeded, existing.Seeded) {
		step.Given = nil
	}
	return step, true
}
