package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Plan says what an apply would do. It takes no lock and sends no write.
func (e *Engine) Plan(ctx context.Context, request Request) (*result.Run, error) {
	r := e.newRun(request)
	ctx, end := r.begin(ctx)
	defer end()
	ledger := state.NewLedger()
	if request.Source == "" {
		if _, err := e.Admin(ctx); err != nil {
			return r.result, err
		}
	} else {
		var err error
		if ledger, err = r.readLedgerLookingAhead(ctx); err != nil {
			return r.result, err
		}
		r.settleInto(ctx, ledger)
	}
	r.result.Records = ledger.Records(r.Source)
	input, err := r.plan(ctx, ledger)
	if err != nil {
		return r.result, err
	}
	r.warnOfIdleDeletion(ctx, input)
	if request.Unmanaged {
		r.result.Unmanaged = r.findUnmanaged(ctx, input)
	}
	return r.result, ctx.Err()
}

// plan loads the source, observes what it needs, and stores the plan in the result.
func (r *run) plan(ctx context.Context, ledger *state.Ledger) (plan.Input, error) {
	lost := r.noteLoss(ledger)
	r.result.Claimants, r.result.OtherConnections = ledger.Claimants(), ledger.Sources[r.Source].Connections
	source, err := r.loaded(ctx)
	if err != nil {
		return plan.Input{}, err
	}
	r.result.Run.Revision, r.result.Problems = source.Revision, source.Problems
	r.result.AlreadyApplied = source.Revision != "" && source.Revision == ledger.Sources[r.Source].Revision
	r.result.Run.Author = cmp.Or(r.Author, source.Author)
	if source.Unusable {
		return plan.Input{}, nil
	}
	input := plan.Input{Source: r.Source, Declared: source.On(r.connection.Name), Gaps: source.Gaps, Ledger: ledger, Empty: len(source.Resources) == 0, Options: r.Options}
	r.result.Declared = input.Declared
	input.WritesNeedApproval = lost
	input.Withholds = r.withholding(ledger, source, time.Now())
	r.isNarrowed = r.Narrowed || source.Gaps.Partial
	r.findSiblings(ctx, source, &input)
	r.checkPlace(source, &input)
	r.findMoves(ctx, &input)
	r.result.SkippedChanges = r.From != nil && slices.ContainsFunc(input.Declared, func(d *resource.Declared) bool {
		return !r.takes(d) && input.Selected(d) && !input.Unchanged(d)
	})
	removals := input.Removals()
	live := r.observe(ctx, input, removals)
	if ctx.Err() != nil {
		return input, ctx.Err()
	}
	if r.result.ResumeFrom != nil {
		// A run that has not got through what is declared leaves what is gone to a later one.
		removals = nil
	}
	planned := r.makePlan(ctx, input, removals, live)
	if ctx.Err() != nil {
		return input, ctx.Err()
	}
	r.moves.explain(planned)
	r.result.SetPlan(planned)
	for _, p := range planned.Resources {
		if p.Next != nil && p.Next.Owns && !input.Ledger.RecordOrEmpty(r.Source, p.ID).Owns {
			r.result.Adopted = append(r.result.Adopted, p.ID)
		}
	}
	return input, nil
}
