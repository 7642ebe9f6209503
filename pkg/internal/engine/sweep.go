package engine

import (
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/plan"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Sweep checks everything without the lock. Only if there is something to write
// or to announce does it take the lock, and then observes just what differed.
func (e *Engine) Sweep(ctx context.Context, request Request) (*Result, error) {
	request.SkipUnchanged = false
	check := e.newRun(request)
	request.RunID = check.result.Run.ID
	book, err := e.Book(ctx)
	if err != nil {
		return check.result, err
	}
	if !book.Cluster.Protected {
		return e.Apply(ctx, request)
	}
	// A source that cannot be loaded is announced by the apply, which meets the same fault.
	_, err = check.plan(ctx, book)
	if ctx.Err() != nil {
		return check.result, ctx.Err()
	}
	request.checkProtection = slices.ContainsFunc(check.protection(ctx).Resources, (*plan.Resource).Writes)
	if !request.checkProtection && !check.hasNews(book, err) {
		return check.result, err
	}

	request.SkipUnchanged, request.recheck = true, map[resource.ID]bool{}
	for _, r := range check.result.Plan.Resources {
		request.recheck[r.ID] = !r.Quiet() || r.Next != nil && !r.Next.Same(recordOf(book, request.Source, r.ID))
		if parent, _ := r.ID.Parent(); r.Declared == nil && r.ID.Kind == resource.Permission {
			// A grant that nobody declares is found through what it is on.
			request.recheck[parent] = true
		}
	}
	result, err := e.Apply(ctx, request)
	result.Rest = earliest(result.Rest, check.result.Rest)
	return result, err
}

func recordOf(book *state.Book, source string, id resource.ID) *state.Record {
	if record := book.Record(source, id); record != nil {
		return record
	}
	return &state.Record{Source: source, ID: id}
}

// hasNews reports whether applying the run's plan would write, announce or record anything.
func (r *run) hasNews(book *state.Book, runErr error) bool {
	rehearsal := &apply{run: r, book: book}
	for _, planned := range r.result.Plan.Resources {
		events, entries := rehearsal.complete(planned, nil, nil)
		if planned.Writes() || len(events)+len(entries) > 0 || len(recordOf(book, r.Source, planned.ID).Pending) > 0 {
			return true
		}
	}
	before, after := book.Sources[r.Source], rehearsal.sourceRecord(rehearsal.summary(runErr))
	return before.Name == "" || before.Revision != after.Revision || before.Announced != after.Announced
}
