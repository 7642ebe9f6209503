package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// giveUpRelabelled makes a move of each manifest that the source's configured selectors no longer have, and a neighbour's do.
// One that no neighbour takes stays declared, so a selector alone never removes or releases anything.
func (r *run) giveUpRelabelled(ctx context.Context, neighbours []Neighbour, input *plan.Input) {
	if r.Assigned == nil || r.isNarrowed || r.whereabouts.isElsewhere {
		return
	}
	leaving, taken := unassigned(*input, r.Assigned), map[resource.ID]*resource.Declared{}
	if len(leaving) == 0 {
		return
	}
	for _, neighbour := range neighbours {
		theirs, err := neighbour.Load(ctx)
		if err != nil {
			continue
		}
		for _, d := range theirs.Resources {
			// A suspended manifest stays in sight, because it covers what its resource holds. The neighbour's own run takes it.
			if ours := leaving[d.ID]; ours != nil && !ours.Suspended && neighbour.takes(theirs, d) {
				taken[d.ID], r.moves.given[d.ID] = ours, neighbour.Name
			}
		}
	}
	takeAsGone(input, taken)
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

// strandedWith finds what has gone from the run's source, and a neighbour still claims under labels that its selectors leave out.
// That manifest went before it was handed over. The neighbour never looks at the claim again, so it would keep a grant for ever.
// Each is given as a declaration without values.
func (r *run) strandedWith(neighbour Neighbour, input plan.Input) map[resource.ID]*resource.Declared {
	found := map[resource.ID]*resource.Declared{}
	for _, ours := range input.Gone() {
		theirs := input.Ledger.Record(neighbour.Name, ours.ID)
		if theirs == nil || r.isNarrowed {
			continue
		}
		d := &resource.Declared{ID: theirs.ID, Meta: theirs.Meta}
		subject := plan.SubjectOf(d)
		if subject.Gone = true; !neighbour.Assigned(subject) && (input.Selects == nil || input.Selects(subject)) {
			found[d.ID] = d
		}
	}
	return found
}

// takeAsGone changes the input as if the manifests had left the source's folder.
func takeAsGone(input *plan.Input, gone map[resource.ID]*resource.Declared) {
	if len(gone) == 0 {
		return
	}
	input.Declared = slices.DeleteFunc(slices.Clone(input.Declared), func(d *resource.Declared) bool { return gone[d.ID] != nil })
	if selects := input.Selects; selects != nil {
		input.Selects = func(subject resource.Subject) bool { return gone[subject.ID] != nil || selects(subject) }
	}
}
