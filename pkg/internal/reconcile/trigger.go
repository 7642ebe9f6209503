package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// Trigger does the run that a hint asks for. Its error tells the host whether to
// try again. If the run meets the context's deadline, the rest is queued.
func (a *App) Trigger(ctx context.Context, job Job, h trigger.Hint, queue trigger.Queue) (*result.Job, error) {
	if h.Trigger == trigger.PullRequest {
		return &result.Job{Source: h.Source, Applied: true}, retry.Permanent(errors.New("a pull request's hint never starts an apply"))
	}
	request := &job.Request
	request.Trigger, request.From, request.ReportDrift = h.Trigger, h.From, job.Source.Drift == "report"
	request.SkipUnchanged, request.RunID, request.TraceParent = true, uuid.NewString(), h.TraceParent
	do := a.Apply
	if h.Trigger == trigger.Sweep {
		do = a.Sweep
	}
	began := time.Now()
	outcome := do(ctx, job)
	err := a.conclude(outcome, h)
	a.measure(outcome, h, err, time.Since(began))
	if err != nil {
		// The host logs this.
		err = fmt.Errorf("run %s: %w", request.RunID, err)
	}
	if rest := outcome.ResumeFrom(); rest != nil {
		a.Log.Info("the rest is queued", "source", h.Source, "run", request.RunID, "from", rest.String())
		h.From = rest
		if queueErr := queue.Send(ctx, h); queueErr != nil {
			return outcome, fmt.Errorf("run %s: queue the rest: %w", request.RunID, queueErr)
		}
	}
	return outcome, err
}

func (a *App) conclude(outcome *result.Job, h trigger.Hint) error {
	for _, run := range outcome.Runs {
		log := a.Log.With("source", run.Source, "connection", run.Connection, "run", run.Run.ID)
		for _, problem := range run.Problems.Of(diag.Error) {
			log.Error("manifest refused", "problem", problem.String())
		}
		for _, warning := range run.Warnings {
			log.Warn(warning)
		}
		for _, r := range run.Resources {
			for _, failure := range r.Failures() {
				log.Error("not applied", "resource", r.ID.String(), "error", failure)
			}
			for _, warning := range r.Plan.Warnings {
				log.Warn(warning.Text, "resource", r.ID.String())
			}
		}
		counts := run.Counts()
		log.Info("run finished", "trigger", h.Trigger, "delivery", h.Delivery, "revision", run.Run.Revision, "succeeded", !outcome.Failed(),
			"created", counts.Created, "deleted", counts.Deleted, "released", counts.Released,
			"set", counts.Set, "removed", counts.Removed, "drifted", counts.Drifted, "failed", counts.Failed)
	}

	return verdict(outcome)
}

// verdict tells the host whether to try again. Each cluster's error is judged alone, and one that may pass is enough for a retry.
func verdict(outcome *result.Job) error {
	var errs []error
	for _, err := range slices.Concat(outcome.RunErrors, outcome.Unchecked) {
		if err != nil {
			errs = append(errs, classify(err))
		}
	}
	if slices.ContainsFunc(outcome.Runs, (*result.Run).HasTransientFailure) {
		errs = append(errs, errors.New("some changes failed for a reason that may pass"))
	}
	if slices.ContainsFunc(outcome.Problems, func(p diag.Problem) bool { return p.Transient }) {
		errs = append(errs, errors.New("a part of the source could not be read, for a reason that may pass"))
	}
	if len(errs) == 0 && outcome.Failed() {
		return retry.Permanent(errors.New("the source was not applied in full; its outcome events say why"))
	}
	return errors.Join(errs...)
}

// classify marks one cluster's error as busy or lasting, if it is.
func classify(err error) error {
	if _, isBusy := errors.AsType[*ledger.BusyError](err); isBusy {
		return fmt.Errorf("%w: %w", trigger.ErrBusy, err)
	}
	return retry.ByFirstCause(err)
}
