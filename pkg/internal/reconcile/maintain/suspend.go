package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
)

// Suspend stores a suspension. Its resource may be named in any way that state.Selection accepts, and is returned with its full name.
// It waits for a run under way, so once it returns no write is in flight.
func Suspend(ctx context.Context, client *broker.Client, s state.Suspension, isConfigured bool, lockWait time.Duration) (state.Suspension, error) {
	err := editLedger(ctx, client, "", lockWait, func(j journal.Journal) (journal.Edit, error) {
		ledger := j.Ledger
		var err error
		if _, hasRun := ledger.Sources[s.Source]; s.Resource != "" {
			s.Resource, err = ledger.Suspendable(s.Source, s.Resource)
		} else if !isConfigured && !hasRun && ledger.Lost() == nil {
			// A misspelt name would stop nothing, while its user believes that it does.
			_, err = ledger.Select(state.Selection{Source: s.Source})
		}
		if err == nil {
			s, err = s.Replacing(ledger.Suspensions(j.Run.Time))
		}
		if err != nil {
			return journal.Edit{}, err
		}
		s.Since = j.Run.Time
		return journal.Edit{Stages: [][]state.Entry{{s.Entry()}}}, nil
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
func Resume(ctx context.Context, client *broker.Client, source, name string, lockWait time.Duration) (ended Resumed, err error) {
	err = editLedger(ctx, client, "", lockWait, func(j journal.Journal) (journal.Edit, error) {
		ledger := j.Ledger
		// The error is ignored, because the suspended resource may no longer have a claim.
		claimed, _ := ledger.Suspendable("", name)
		active := ledger.Suspensions(j.Run.Time)
		i := slices.IndexFunc(active, func(s state.Suspension) bool {
			return s.Source == source && (s.Resource == name || s.Resource != "" && (s.Resource == claimed || s.Resource == state.FullName(name)))
		})
		if i < 0 {
			return journal.Edit{}, noSuchSuspension(active, name)
		}
		ended.Suspension = active[i]
		ended.Remaining = stillCovering(ledger, ended.Suspension, slices.Delete(active, i, i+1))
		return journal.Edit{Stages: [][]state.Entry{{ended.Tombstone()}}}, nil
	})
	return ended, err
}

// stillCovering describes what else stops writes to the resources of a suspension.
func stillCovering(ledger *state.Ledger, ended state.Suspension, others []state.Suspension) []string {
	covered := ledger.Where("", func(record *state.Record) bool { return ended.Covers(record.Source, record.ID) })
	var found []string
	for _, s := range others {
		if slices.ContainsFunc(covered, func(record *state.Record) bool { return s.Covers(record.Source, record.ID) }) {
			found = append(found, s.Target()+" is "+s.String())
		}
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
