package state

import (
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Departure is what a source has claimed of a resource and no longer declares.
type Departure struct {
	Record *Record
	// Whole means that no manifest of the resource is left in the source.
	Whole bool
	// Keys are the policies that have left.
	Keys []resource.Key
}

// WholeDeparture is that of a resource whose last manifest has left its source.
func WholeDeparture(record *Record) Departure {
	return Departure{Record: record, Whole: true, Keys: record.keys(nil)}
}

// To hands the departure over to another source, which declares the resource so. Step.Given is nil if that source has it all already.
//
// A source that is new to the resource carries on where the other left off, so it gets every claim, and removes what
// its manifest omits. One that has declared the resource before gets only what it declares: the rest is released.
func (d Departure) To(ledger *Ledger, source string, declared *resource.Declared) (step Step, moves bool) {
	theirs := ledger.Record(source, d.Record.ID)
	isNew := theirs == nil || !theirs.Holds()
	step = Step{From: d.Record, Keys: slices.DeleteFunc(slices.Clone(d.Keys), func(key resource.Key) bool {
		return !isNew && theirs.Claims[key] != "" && theirs.Claims[key] != d.Record.Claims[key] ||
			!declared.Values[key].IsSet() && (!isNew || !d.Whole)
	})}
	if !d.Whole {
		if len(step.Keys) == 0 {
			return Step{}, false
		}
		step.Left = d.Record.without(step.Keys)
	}
	// Merging fails only for a policy that both claim with different values, and those were left out.
	step.Given, _ = step.merge(ledger, source)
	if theirs != nil && theirs.Holds() && step.Given.Owns == theirs.Owns && maps.Equal(step.Given.Claims, theirs.Claims) && slices.Equal(step.Given.Seeded, theirs.Seeded) {
		step.Given = nil
	}
	return step, true
}
