package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Sweep checks everything without the lock. Only if there is something to write
// or to announce does it take the lock, and then observes just what differed.
func (e *Engine) Sweep(ctx context.Context, request Request) (*result.Run, error) {
	request.SkipUnchanged = false
	check := e.newRun(request)
	next, err := check.findWork(ctx)
	if next == nil {
		if err != nil {
			// What was planned before the error has not been written.
			check.result.SetPlan(&plan.Plan{})
		}
		return check.result, err
	}
	applied, err := e.Apply(ctx, *next)
	applied.ResumeNoLaterThan(check.result.ResumeFrom)
	return applied, err
}

// findWork returns the apply that the cluster calls for, or nil.
func (r *run) findWork(ctx context.Context) (*Request, error) {
	ctx, end := r.begin(ctx)
	defer end()
	next := r.Request
	next.RunID = r.result.Run.ID
	ledger, err := r.readLedgerLookingAhead(ctx)
	if err != nil {
		return nil, err
	}
	// A ledger that is new, lost, or not yet marked against truncation needs a run with the lock.
	if !ledger.Cluster.Protected || ledger.Cluster.FirstSegment == 0 && ledger.Oldest != 0 {
		return &next, nil
	}
	r.result.Records = ledger.Records(r.Source)
	var protection sync.WaitGroup
	protection.Go(func() {
		next.checkProtection = slices.ContainsFunc(r.protection(ctx).Resources, (*result.Resource).Writes)
	})
	// A source that cannot be loaded is announced by the apply, which meets the same fault.
	_, err = r.plan(ctx, ledger)
	protection.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if !next.checkProtection && !r.hasNews(ledger, err) {
		return nil, err
	}

	next.SkipUnchanged, next.recheck = true, map[resource.ID]bool{}
	for _, planned := range r.result.Resources {
		next.recheck[planned.ID] = !planned.IsQuiet() || planned.Next != nil && !planned.Next.Same(ledger.RecordOrEmpty(r.Source, planned.ID))
		if parent, _ := planned.ID.Parent(); planned.Plan.Declared == nil && planned.ID.Kind == resource.Permission {
			// A grant that nobody declares is found through what it is on.
			next.recheck[parent] = true
		}
	}
	return &next, nil
}

// hasNews reports whether applying the run's plan would write, announce or record anything.
func (r *run) hasNews(ledger *state.Ledger, runErr error) bool {
	if len(r.moves.steps) > 0 {
		return true
	}
	rehearsal := &apply{run: r, contents: ledger}
	for _, planned := range r.result.Resources {
		events, entries := rehearsal.complete(planned, nil, nil)
		if planned.Writes() || len(events)+len(entries) > 0 || len(ledger.RecordOrEmpty(r.Source, planned.ID).Pending) > 0 {
			return true
		}
	}
	before, after := ledger.Sources[r.Source], rehearsal.sourceRecord(rehearsal.summary(runErr))
	return before.Name == "" || before.Revision != after.Revision || before.Announced != after.Announced ||
		(before.Place == nil) != (after.Place == nil) || before.Visitor != after.Visitor || !slices.Equal(before.Connections, after.Connections)
}
