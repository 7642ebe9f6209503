package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// Suspend stores a suspension. Its resource may be spelt in any way that a Selection takes, and is returned in full.
// It waits for a run under way, so once it returns no write is in flight.
func (e *Engine) Suspend(ctx context.Context, s state.Suspension, isConfigured bool, lockWait time.Duration) (state.Suspension, error) {
	err := e.editLedger(ctx, Request{Trigger: "cli", LockWait: lockWait}, func(r *run, ledger *state.Ledger) (ledgerEdit, error) {
		var err error
		if _, hasRun := ledger.Sources[s.Source]; s.Resource != "" {
			s.Resource, err = ledger.Suspendable(s.Source, s.Resource)
		} else if !isConfigured && !hasRun && ledger.Lost() == nil {
			// A misspelt name would stop nothing, while its user believes that it does.
			_, err = ledger.Select(state.Selection{Source: s.Source})
		}
		if err == nil {
			s, err = s.Replacing(ledger.Suspensions(r.result.Run.Time))
		}
		if err != nil {
			return ledgerEdit{}, err
		}
		s.Since = r.result.Run.Time
		return ledgerEdit{stages: [][]state.Entry{{s.Entry()}}}, nil
	})
	return s, err
}

// Resumed is a suspension that has ended.
type Resumed struct {
	state.Suspension
	// Remaining describes each suspension and annotation that still covers some of the same resources.
	Remaining []string
}

// Resume ends the suspension of exactly that source and resource.
func (e *Engine) Resume(ctx context.Context, source, name string, lockWait time.Duration) (ended Resumed, err error) {
	err = e.editLedger(ctx, Request{Trigger: "cli", LockWait: lockWait}, func(r *run, ledger *state.Ledger) (ledgerEdit, error) {
		// What was suspended may have no claim any more.
		claimed, _ := ledger.Suspendable("", name)
		active := ledger.Suspensions(r.result.Run.Time)
		i := slices.IndexFunc(active, func(s state.Suspension) bool {
			return s.Source == source && (s.Resource == name || s.Resource != "" && (s.Resource == claimed || s.Resource == state.FullName(name)))
		})
		if i < 0 {
			return ledgerEdit{}, noSuchSuspension(active, name)
		}
		ended.Suspension = active[i]
		ended.Remaining = stillCovering(ledger, ended.Suspension, slices.Delete(active, i, i+1))
		return ledgerEdit{stages: [][]state.Entry{{ended.Tombstone()}}}, nil
	})
	return ended, err
}

// stillCovering describes what else stops writes to the resources of a suspension.
func stillCovering(ledger *state.Ledger, ended state.Suspension, others []state.Suspension) []string {
	covered := ledger.Where("", func(record *state.Record) bool { return ended.Covers(record.Source, record.ID) })
	var found []string
	for _, s := range others {
		if !slices.ContainsFunc(covered, func(record *state.Record) bool { return s.Covers(record.Source, record.ID) }) {
			continue
		}
		what := s.Resource + " of source " + s.Source
		if s.Source == "" {
			what = s.Resource
		} else if s.Resource == "" {
			what = "source " + s.Source
		}
		found = append(found, what+" is "+s.String())
	}
	for _, marked := range ledger.Where("", func(record *state.Record) bool { return record.SuspendedBy != "" }) {
		if slices.ContainsFunc(covered, func(record *state.Record) bool {
			return marked.Suspends(record.Source) && (record.ID == marked.ID || slices.Contains(record.Ancestors(), marked.ID))
		}) {
			found = append(found, fmt.Sprintf("the manifest of %s in source %q has %s", marked.ID, marked.Source, marked.SuspendedBy))
		}
	}
	return found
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

// withholding gives the reason, if any, why a resource may not be written now.
func (r *run) withholding(ledger *state.Ledger, source *load.Result, now time.Time) func(resource.ID) string {
	suspensions, everything := ledger.Suspensions(now), source.Paused[r.connection.Name]
	if r.DespiteSuspension {
		suspensions = nil
	}
	if everything == "" && !r.Windows.IsOpen(now) {
		everything = "the next change window opens at " + r.Windows.NextOpening(now).UTC().Format(time.RFC3339)
	}
	isGone := func(id resource.ID) bool {
		return !slices.ContainsFunc(source.Resources, func(d *resource.Declared) bool { return d.ID == id && d.Connection == r.connection.Name })
	}
	return func(id resource.ID) string {
		for _, s := range suspensions {
			switch {
			case !s.Covers(r.Source, id) && (!s.IsWithin(r.Source, id) || !isGone(id)):
			case s.Resource == "" || s.Resource == id.Subject():
				return s.String()
			default:
				return s.Resource + " is " + s.String()
			}
		}
		return everything
	}
}
