package moves

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// takeFrom takes over the claims that a neighbour no longer declares and the run's source newly does.
// Otherwise a manifest that was edited as it moved would conflict with its old claims until the neighbour had run.
func (f *finder) takeFrom(ctx context.Context, neighbour Neighbour) {
	input := f.Input
	ledger, arriving := input.Ledger, map[resource.ID]*resource.Declared{}
	if recorded := ledger.Sources[neighbour.Name].Place; !neighbour.SameCommit || f.IsElsewhere || recorded != nil && !neighbour.Place.Is(*recorded, false) {
		return
	}
	suspensions := ledger.Suspensions(time.Now())
	suspensionOf := func(id resource.ID) int {
		return slices.IndexFunc(suspensions, func(s state.Suspension) bool { return s.Covers(neighbour.Name, id) })
	}
	for _, d := range input.Declared {
		if ledger.Record(neighbour.Name, d.ID) != nil && f.Includes(d) && input.Selected(d) &&
			(!input.Unchanged(d) || suspensionOf(d.ID) >= 0 || !neighbour.Assigned(plan.SubjectOf(d))) {
			arriving[d.ID] = d
		}
	}
	abandoned := f.abandonedClaims(neighbour)
	if len(arriving)+len(abandoned) == 0 {
		return
	}
	loaded, err := neighbour.Load(ctx)
	if neighbour.isEmptied(ledger, err) {
		loaded, err = &load.Result{}, nil
	}
	if err != nil || loaded.Unusable {
		// The claims stay with the neighbour, which loses nothing.
		return
	}
	neighbourInput := plan.Input{Source: neighbour.Name, Declared: loaded.Resources, Gaps: loaded.Gaps, Ledger: ledger, Options: plan.Options{Selects: neighbour.Selects}}
	relabelled := unassigned(neighbourInput, neighbour.Assigned)
	maps.DeleteFunc(relabelled, func(id resource.ID, _ *resource.Declared) bool { return arriving[id] == nil })
	for _, d := range loaded.Resources {
		delete(abandoned, d.ID)
	}
	maps.Copy(relabelled, abandoned)
	maps.Copy(arriving, abandoned)
	treatAsGone(&neighbourInput, relabelled)
	for _, departure := range departures(neighbourInput) {
		d := arriving[departure.Record.ID]
		if d == nil {
			continue
		}
		step, isMove := departure.To(ledger, f.Input.Source, d)
		if i := suspensionOf(d.ID); isMove && i >= 0 && !f.DespiteSuspension {
			// Moving a manifest must not end its suspension.
			f.Input.Pauses.ByResource[d.ID] = fmt.Sprintf("it comes from source %q, where it is %s", neighbour.Name, suspensions[i])
		} else if isMove {
			f.transfer(step)
			f.note(d, fmt.Sprintf("the claims on %s move here from source %q", d.ID, neighbour.Name))
		}
	}
}
