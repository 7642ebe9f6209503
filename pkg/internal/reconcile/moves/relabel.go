package moves

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// giveUpRelabelled treats a manifest as moved if the source's configured selectors no longer select it, and a neighbour's do.
// One that no neighbour takes stays declared, so a selector alone never removes or releases anything.
func (f *finder) giveUpRelabelled(ctx context.Context) {
	if f.Assigned == nil || f.IsNarrowed || f.IsElsewhere {
		return
	}
	leaving, taken := unassigned(f.Input, f.Assigned), map[resource.ID]*resource.Declared{}
	if len(leaving) == 0 {
		return
	}
	for _, neighbour := range f.Neighbours {
		loaded, err := neighbour.Load(ctx)
		if err != nil {
			continue
		}
		for _, d := range loaded.Resources {
			// A suspended manifest stays declared, because its suspension covers the resource's children. The neighbour's own run takes it.
			if own := leaving[d.ID]; own != nil && !own.Suspended && neighbour.wouldApply(loaded, d) {
				taken[d.ID], f.Input.Moves.To[d.ID] = own, neighbour.Name
			}
		}
	}
	treatAsGone(&f.Input, taken)
}

// unassigned finds what a source has a record of and declares, although its configured selectors leave it out.
func unassigned(input plan.Input, assigned func(resource.Subject) bool) map[resource.ID]*resource.Declared {
	found := map[resource.ID]*resource.Declared{}
	for _, d := range input.Declared {
		record := input.Ledger.Record(input.Source, d.ID)
		if record == nil || len(record.Pending) > 0 || assigned(plan.SubjectOf(d)) {
			continue
		}
		if cmp.Or(input.Gaps.ReasonToKeep(record.Files, d.Files), input.Gaps.HoldAbsent, input.Gaps.Skipped[d.ID]) == "" {
			found[d.ID] = d
		}
	}
	return found
}

// abandonedClaims finds what has gone from the run's source while a neighbour still claims it, under labels that the neighbour's
// selectors leave out. That happens if a manifest is removed before its move is finished. The neighbour never looks at
// such a claim again, so it would keep a grant for ever. Each is returned as a declaration without values.
func (f *finder) abandonedClaims(neighbour Neighbour) map[resource.ID]*resource.Declared {
	input, found := f.Input, map[resource.ID]*resource.Declared{}
	for _, gone := range input.Gone() {
		record := input.Ledger.Record(neighbour.Name, gone.ID)
		if record == nil || f.IsNarrowed {
			continue
		}
		d := &resource.Declared{ID: record.ID, Meta: record.Meta}
		subject := plan.SubjectOf(d)
		if subject.Gone = true; !neighbour.Assigned(subject) && (input.Selects == nil || input.Selects(subject)) {
			found[d.ID] = d
		}
	}
	return found
}

// treatAsGone changes the input as if the manifests had left the source's folder.
func treatAsGone(input *plan.Input, gone map[resource.ID]*resource.Declared) {
	if len(gone) == 0 {
		return
	}
	input.Declared = slices.DeleteFunc(slices.Clone(input.Declared), func(d *resource.Declared) bool { return gone[d.ID] != nil })
	if selects := input.Selects; selects != nil {
		input.Selects = func(subject resource.Subject) bool { return gone[subject.ID] != nil || selects(subject) }
	}
}
