// Package moves notices manifests that have moved between the sources of one repository, so that a move deletes nothing.
//
// The claims move with the manifest. The new source's record is stored before the old source's is dropped,
// so a kill in between leaves the claims shared, and the next run of either source finishes the move.
package moves

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// Options describe the run.
type Options struct {
	Neighbours []Neighbour
	// Assigned reports whether the source's configured selectors select a resource. Nil selects all.
	Assigned func(resource.Subject) bool
	// Includes is observe.Options.Includes: it leaves out what is invalid, and what a resumed run skips.
	Includes func(*resource.Declared) bool
	// See journal.Coverage for IsNarrowed, and place.Verdict for IsElsewhere.
	IsNarrowed, IsElsewhere bool
	DespiteSuspension       bool
}

// Found is what has moved.
type Found struct {
	// Input has a copy of the ledger in which Transfers have been made.
	Input plan.Input
	// Transfers must be stored before the plan is written.
	Transfers []state.Step
	// Notes describe the moves to the user.
	Notes diag.List
}

type finder struct {
	Options
	Found
}

// Find returns an input in which each moved manifest's claims are with the source that has the manifest now.
// It loads a neighbour only if something may have moved to or from it.
func Find(ctx context.Context, input plan.Input, options Options) Found {
	if len(options.Neighbours) == 0 || input.Source == "" {
		return Found{Input: input}
	}
	input.Ledger, input.Pauses.ByResource = input.Ledger.Clone(), map[resource.ID]string{}
	input.Moves = plan.Moves{To: map[resource.ID]string{}, Held: map[resource.ID]string{}, Blocked: map[resource.ID]error{}}
	f := &finder{Options: options, Found: Found{Input: input}}
	// Each neighbour is loaded at most once, so that all the steps below see the same commit.
	f.Neighbours = slices.Clone(f.Neighbours)
	for i, neighbour := range options.Neighbours {
		once := sync.OnceValues(func() (*load.Result, error) { return neighbour.Load(ctx) })
		f.Neighbours[i].Load = func(context.Context) (*load.Result, error) { return once() }
		f.takeFrom(ctx, f.Neighbours[i])
	}
	f.giveUpRelabelled(ctx)
	if leaving := departures(f.Input); len(leaving) > 0 {
		f.give(ctx, leaving)
	}
	return f.Found
}

// departures lists what a source is known to have stopped declaring.
func departures(input plan.Input) []state.Departure {
	var found []state.Departure
	for _, removal := range input.Removals() {
		if removal.Selected && removal.Held == "" && removal.Record.HasClaims() {
			found = append(found, state.WholeDeparture(removal.Record))
		}
	}
	for _, d := range input.Declared {
		record := input.Ledger.Record(input.Source, d.ID)
		if record == nil || input.Unchanged(d) || len(record.Pending) > 0 || cmp.Or(d.Refused, d.RemovalHold, input.Gaps.ReasonToKeep(record.Files, d.Files)) != "" || !input.Selected(d) {
			continue
		}
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(record.Claims)), func(key resource.Key) bool {
			return d.Values[key].IsSet() || d.Invalid[key] != "" || record.Claims[key] == state.ImpliedClaim
		})
		if len(keys) > 0 {
			found = append(found, state.Departure{Record: record, Keys: keys})
		}
	}
	return found
}

// transfer records a step, and applies it to the input's copy of the ledger. A step without From takes nothing away.
func (f *finder) transfer(step state.Step) {
	f.Transfers = append(f.Transfers, step)
	if step.Given != nil {
		f.Input.Ledger.Put(step.Given)
	}
	if step.Kept != nil {
		f.Input.Ledger.Put(step.Kept)
	} else if step.From != nil {
		f.Input.Ledger.Drop(step.From.Source, step.From.ID)
	}
}

func (f *finder) note(d *resource.Declared, text string) {
	f.Notes.Add(diag.Note, diag.Place{File: d.At.File, Line: d.At.Line}, text, "")
}

// Neighbour is another configured source of the same repository. A manifest may move between the two.
type Neighbour struct {
	Name  string
	Place *place.Current
	// Load reads the source. Its result has only the resources on the run's cluster.
	Load func(context.Context) (*load.Result, error)
	// SameCommit means that Load reads the commit that the run has, and fetches nothing.
	SameCommit bool
	// UsesCluster means that configuration points it at the run's cluster.
	UsesCluster bool
	// InScope reports whether its scope includes a resource, and Selects whether its selectors do too.
	InScope func(resource.ID) bool
	Selects func(resource.Subject) bool
	// Assigned is Selects with only the configured selectors, and not those of a single run.
	Assigned func(resource.Subject) bool
}

// wouldApply reports whether the neighbour's run would apply one of the resources that it declares.
func (n Neighbour) wouldApply(loaded *load.Result, d *resource.Declared) bool {
	return d != nil && d.Refused == "" && n.Selects(plan.SubjectOf(d)) && !loaded.Unusable
}

// isEmptied reports whether Load failed because Git has dropped the neighbour's folder with its last file.
// A missing folder that the ledger has not recorded for the source does not count, because its name may be misspelt.
func (n Neighbour) isEmptied(ledger *state.Ledger, err error) bool {
	recorded := ledger.Sources[n.Name].Place
	return errors.Is(err, source.ErrNoFolder) && recorded != nil && n.Place.Is(*recorded, false)
}
