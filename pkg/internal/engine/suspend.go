package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Suspend stores a suspension. Its resource may be spelt in any way that a Selection takes, and is returned in full.
// It waits for a run under way, so once it returns no write is in flight.
func (e *Engine) Suspend(ctx context.Context, s state.Suspension, isConfigured bool, lockWait time.Duration) (state.Suspension, error) {
	err := e.editLedger(ctx, Request{Trigger: "cli", LockWait: lockWait}, func(r *run, book *state.Book) (ledgerEdit, error) {
		selection := state.Selection{Source: s.Source}
		if s.Resource != "" {
			selection.Names = []string{s.Resource}
		}
		// A misspelt name would stop nothing, while its user believes that it does.
		records, err := book.Select(selection)
		if _, hasRun := book.Sources[s.Source]; err != nil && (s.Resource != "" || !isConfigured && !hasRun) {
			return ledgerEdit{}, err
		}
		if s.Resource != "" {
			s.Resource = records[0].Subject()
		}
		s.Since = r.result.Run.Time
		return ledgerEdit{stages: [][]state.Entry{{s.Entry()}}}, nil
	})
	return s, err
}

// Resume ends the suspension of exactly that source and resource.
func (e *Engine) Resume(ctx context.Context, source, name string, lockWait time.Duration) (ended state.Suspension, err error) {
	err = e.editLedger(ctx, Request{Trigger: "cli", LockWait: lockWait}, func(r *run, book *state.Book) (ledgerEdit, error) {
		if records, err := book.Select(state.Selection{Names: []string{name}}); name != "" && err == nil {
			name = records[0].Subject()
		}
		active := book.Suspensions(r.result.Run.Time)
		i := slices.IndexFunc(active, func(s state.Suspension) bool { return s.Source == source && s.Resource == name })
		if i < 0 {
			return ledgerEdit{}, noSuchSuspension(active, name)
		}
		ended = active[i]
		return ledgerEdit{stages: [][]state.Entry{{ended.Tombstone()}}}, nil
	})
	return ended, err
}

func noSuchSuspension(active []state.Suspension, name string) error {
	if len(active) == 0 {
		return errors.New("nothing is suspended")
	}
	var names []string
	for _, s := range active {
		names = append(names, s.Resource)
	}
	if nearest, ok := diag.Nearest(name, names); ok && nearest != name {
		return fmt.Errorf("%q is not suspended; did you mean %q?", name, nearest)
	}
	return errors.New("no suspension has exactly that source and resource; `pulsync status` lists them")
}

// withholding gives the reason, if any, why a resource may not be written now. Paused is such a reason for the whole connection.
func (r *run) withholding(book *state.Book, paused string, now time.Time) func(resource.ID) string {
	suspensions, closed := book.Suspensions(now), ""
	if !r.Windows.IsOpen(now) {
		closed = "the next change window opens at " + r.Windows.NextOpening(now).UTC().Format(time.RFC3339)
	}
	return func(id resource.ID) string {
		for _, s := range suspensions {
			if s.Covers(r.Source, id) {
				return s.String()
			}
		}
		return cmp.Or(paused, closed)
	}
}
