package app

import (
	"errors"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/engine"
	"github.com/pulsync/pulsync/pkg/internal/hint"
	"github.com/pulsync/pulsync/pkg/internal/ledger"
)

// Conclude logs a triggered job's outcome, and returns an error that tells the host whether to try again.
func (a *App) Conclude(outcome *Outcome, h hint.Hint) error {
	for _, run := range outcome.Runs {
		log := a.Log.With("source", run.Source, "connection", run.Connection, "run", run.Run.ID)
		for _, problem := range run.Problems.Of(diag.Error) {
			log.Error("manifest refused", "problem", problem.String())
		}
		for _, r := range run.Plan.Resources {
			for _, failure := range r.Failures() {
				log.Error("not applied", "resource", r.ID.String(), "error", failure)
			}
			for _, warning := range r.Warnings {
				log.Warn(warning, "resource", r.ID.String())
			}
		}
		counts := run.Plan.Counts()
		log.Info("run finished", "trigger", h.Trigger, "delivery", h.Delivery, "revision", run.Run.Revision, "succeeded", !outcome.Failed(),
			"created", counts.Created, "deleted", counts.Deleted, "released", counts.Released,
			"set", counts.Set, "removed", counts.Removed, "drifted", counts.Drifted, "failed", counts.Failed)
	}

	refusal, isRefusal := errors.AsType[*api.Error](outcome.Err)
	_, isUnreadable := errors.AsType[ledger.UnreadableError](outcome.Err)
	switch {
	case slices.ContainsFunc(outcome.Runs, (*engine.Result).MayPass):
		return errors.Join(errors.New("some changes failed for a reason that may pass"), outcome.Err)
	case isRefusal && !refusal.Passing, isUnreadable:
		return hint.Lasting(outcome.Err)
	case outcome.Err == nil && outcome.Failed():
		return hint.Lasting(errors.New("the source was not applied in full; its outcome events say why"))
	}
	return outcome.Err
}
