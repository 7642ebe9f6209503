package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// maxListed bounds each list in a summary event.
const maxListed = 25

// finish announces the run if it did or found anything, and records that it writes no more.
func (a *apply) finish(ctx context.Context, runErr error) error {
	if err := a.lock.Flush(ctx); err != nil {
		return err
	}
	summary := a.summary(runErr)
	before := a.contents.Sources[a.Source]
	source := a.sourceRecord(summary)
	if errors.Is(runErr, ErrPlanChanged) {
		source = before
		source.Name = a.Source
	}
	announces := a.news || source.Announced != before.Announced
	a.result.HasNews = announces || source.Revision != before.Revision
	if announces {
		event := outcome.Event{ID: a.result.Run.ID, Type: outcome.RunFinished, Subject: a.Source, Time: time.Now().UTC(), TraceParent: a.TraceParent, Run: summary}
		if err := a.announce(ctx, []outcome.Event{event}); err != nil {
			return err
		}
	}

	source.LastRun = &a.result.Run
	entries := []state.Entry{source.Entry()}
	cluster, packs := a.contents.Cluster, false
	if cluster.Writer != "" {
		cluster.Writer, cluster.Unpacked = "", cluster.Unpacked+1
		if packs = cluster.Unpacked >= ledger.PackEvery && a.stop.Err() == nil; packs {
			cluster.Unpacked = 0
		}
		entries = append(entries, cluster.Entry())
	}
	if err := a.lock.Append(ctx, entries...); err != nil || !packs {
		return err
	}
	if err := a.lock.Pack(a.stop); err != nil {
		a.log.Info("the ledger was not packed, which costs only time", "error", err)
	}
	return nil
}

// sourceRecord is the source's record after a run.
func (a *apply) sourceRecord(summary *outcome.Run) state.Source {
	source := a.placeAfterRun(summary.Succeeded)
	source.Announced, source.Errors = "", summary.Errors
	if faults := slices.Concat(summary.Errors, a.result.Problems.Of(diag.Warning).Strings(), a.alerts); len(faults) > 0 {
		source.Announced = resource.Digest(faults...)
	}
	connections := slices.AppendSeq(slices.Clone(source.Connections), maps.Keys(a.InUse))
	source.Connections = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(connections))), func(name string) bool {
		inUse, isKnown := a.InUse[name]
		return name == a.connection.Name || isKnown && !inUse
	})
	// A run that continues another knows of that one's failures only from the ledger.
	leftOver := a.From != nil && slices.ContainsFunc(a.contents.Records(a.Source), func(r *state.Record) bool { return r.Digest == "" })
	if summary.Succeeded && a.result.NothingDeferred() && !leftOver && !a.isNarrowed {
		source.Revision = a.result.Run.Revision
	}
	return source
}

func (a *apply) summary(runErr error) *outcome.Run {
	errs := a.result.Problems.Of(diag.Error).Strings()
	if runErr != nil {
		errs = slices.Insert(errs, 0, runErr.Error())
	}
	if approval := a.result.Plan.Approval; approval != nil && !approval.Given {
		errs = append(errs, approval.Explain())
	}
	var warnings []string
	for _, r := range a.result.Resources {
		for _, warning := range r.Plan.Warnings {
			warnings = append(warnings, r.ID.String()+": "+warning.Text)
		}
	}
	warnings = slices.Concat(a.result.Warnings, warnings, a.result.Problems.Of(diag.Warning).Strings())
	return &outcome.Run{
		Origin: a.origin(a.result.Run), Succeeded: runErr == nil && !a.result.Failed(),
		Counts: outcome.Counts(a.result.Counts()), Errors: bounded(errs), Warnings: bounded(warnings),
	}
}

func bounded(lines []string) []string {
	var kept []string
	for _, line := range lines[:min(len(lines), maxListed)] {
		kept = append(kept, clip(line))
	}
	if len(lines) > maxListed {
		kept = append(kept, fmt.Sprintf("and %d more", len(lines)-maxListed))
	}
	return kept
}
