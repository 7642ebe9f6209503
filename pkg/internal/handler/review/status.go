package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/handler/runner"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	// flushTime is how long a finished run waits for the forge, because its host may freeze once it returns.
	flushTime = 2 * time.Second
	// headTime is for finding the commit of a run that stopped before it read the branch.
	headTime = 5 * time.Second
)

// Apply does the run that a push or a sweep asks for, and sets the status of its commit. The forge has no part in its error.
func (r *Reviewer) Apply(ctx context.Context, job reconcile.Job, h trigger.Hint, queue trigger.Queue) error {
	var heads []string
	var fetched bool
	fetch := job.Fetch
	findHead := func(ctx context.Context) (*source.Snapshot, error) {
		snapshot, err := fetch(ctx)
		head, _ := git.RefusedRevision(err)
		if fetched = true; err == nil {
			head = snapshot.Revision
		}
		if head != "" && !slices.Contains(heads, head) {
			heads = append(heads, head)
		}
		return snapshot, err
	}
	job.Fetch = func(ctx context.Context) (*source.Snapshot, error) {
		snapshot, err := findHead(ctx)
		if err == nil && h.Trigger == trigger.Push && h.From == nil {
			if _, known := r.statuses.latest(snapshot.Revision); !known {
				r.statuses.post(snapshot.Revision, forge.Status{Context: r.context(), Ref: r.branchRef(), State: forge.Pending, Description: "Applying."})
			}
		}
		return snapshot, err
	}
	outcome, err := runner.Run(ctx, r.app, job, h, queue)

	// A run that was interrupted, or had no turn, comes again.
	if ctx.Err() == nil && !errors.Is(err, trigger.ErrBusy) {
		if !fetched && h.Trigger == trigger.Push {
			brief, cancel := context.WithTimeout(ctx, headTime)
			_, _ = findHead(brief)
			cancel()
		}
		status := statusOf(outcome, h)
		status.Context, status.Ref = r.context(), r.branchRef()
		// If the branch moved during the run, the later commit's result is also the earlier one's.
		for _, head := range heads {
			if r.isWorthPosting(head, status, outcome, h) {
				r.statuses.post(head, status)
			}
		}
	}
	brief, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	r.statuses.flush(brief)
	return err
}

// isWorthPosting goes by the ledger where it can, since this process may be new.
func (r *Reviewer) isWorthPosting(commit string, status forge.Status, o *result.Job, h trigger.Hint) bool {
	last, known := r.statuses.latest(commit)
	news := slices.ContainsFunc(o.Runs, func(run *result.Run) bool { return run.HasNews })
	settled := len(o.Runs) > 0 && !slices.ContainsFunc(o.Runs, func(run *result.Run) bool { return !run.AlreadyApplied })
	differs := known && (last.lost || last.status.State != status.State)
	switch {
	case h.Trigger == trigger.Sweep && settled:
		// Drift, and what becomes of it, is no fault of a commit that was applied in full.
		return differs && status.State == forge.Success
	case !known:
		return h.Trigger != trigger.Sweep || news
	}
	return differs || last.status != status && (news || h.Trigger != trigger.Sweep && status.State != forge.Success)
}

func statusOf(o *result.Job, h trigger.Hint) forge.Status {
	summary := report.Of(o).Summary()
	switch {
	case o.Err != nil && o.Counts().Changes() == 0 && o.Incomplete && len(o.Runs) > 0:
		return forge.Status{State: forge.Failure, Description: oneLine("Not applied in full:", o.Err.Error())}
	case o.Err != nil && o.Counts().Changes() == 0:
		return forge.Status{State: forge.Failure, Description: oneLine("Not applied:", o.Err.Error())}
	case o.Failed():
		return forge.Status{State: forge.Failure, Description: oneLine(summary, firstFault(o))}
	}
	status := forge.Status{State: forge.Success, Description: summary}
	for _, run := range o.Runs {
		if fault := earlierFault(run); h.From != nil && fault != "" {
			return forge.Status{State: forge.Failure, Description: oneLine("Not applied in full:", fault)}
		}
		if !run.NothingDeferred() {
			status = forge.Status{State: forge.Pending, Description: oneLine("Waiting:", waitsFor(run)+".", summary)}
		}
	}
	return status
}

// earlierFault finds what failed in an earlier part of a long run.
func earlierFault(run *result.Run) string {
	for _, record := range run.Records {
		for _, standing := range record.OpenProblems {
			if !standing.Withheld {
				return record.String() + ": " + standing.Message
			}
		}
	}
	return ""
}

func waitsFor(run *result.Run) string {
	for _, planned := range run.Resources {
		if planned.Withheld != "" && planned.Deferred {
			return planned.Withheld
		}
	}
	return "the rest of a long run is queued"
}
