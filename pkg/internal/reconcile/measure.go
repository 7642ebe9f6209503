package reconcile

import (
	"errors"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/metrics"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func (a *App) measure(outcome *result.Job, h trigger.Hint, verdict error, took time.Duration) {
	run := metrics.Run{Source: h.Source, Trigger: h.Trigger, Took: took, Result: metrics.Succeeded, Counts: outcome.Counts(), Errors: len(outcome.Problems.Of(diag.Error))}
	switch {
	case errors.Is(verdict, trigger.ErrBusy):
		run.Result = metrics.Busy
	case outcome.Err != nil:
		run.Result = metrics.Error
	case outcome.Failed():
		run.Result = metrics.Failed
	}
	for _, result := range outcome.Runs {
		if result.Lost != nil {
			run.Errors++
		}
		for _, r := range result.Resources {
			run.Blocked += len(slices.DeleteFunc(r.Failures(), func(err error) bool { return r.Action != state.Delete && !plan.NeedsApproval(err) }))
		}
	}
	a.Metrics.Run(run)
}
