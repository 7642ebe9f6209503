package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// runFunc is engine.Plan, engine.Apply or engine.Sweep.
type runFunc func(context.Context, *broker.Client, engine.Request) *result.Run

// jobRun is a job under way.
type jobRun struct {
	*App
	job        Job
	guardrails *guardrails
	result     *result.Job
	// options have the job's context, because what is loaded outlives the first cluster's run.
	options  load.Options
	snapshot *source.Snapshot
	loaded   *load.Result
	// promotion says how the loaded commit was chosen, if the source follows another.
	promotion *state.Promotion
	// manifestClients are the clients of the connections that manifests define. They last for this job only.
	manifestClients map[string]*broker.Client
	// inUse says of each connection whether the source has manifests or claims there. One whose ledger could not be read is in unreachable instead.
	inUse       map[string]bool
	unreachable map[string]error
}

// run does a job on each of its clusters in turn, and fills in jobResult. An error on one cluster does not stop the others.
func (a *App) run(ctx context.Context, job Job, runOn runFunc, jobResult *result.Job) *result.Job {
	if jobResult.Source = job.Source.Name; !job.Local {
		job.Place = place.OfSource(job.Source)
	}
	job.Source.Scope.IsLocal = job.Local && !job.Proposed
	r := &jobRun{App: a, job: job, result: jobResult, manifestClients: map[string]*broker.Client{}, inUse: map[string]bool{}, unreachable: map[string]error{}}
	defer func() {
		for _, client := range r.manifestClients {
			client.Close()
		}
	}()
	if r.guardrails, jobResult.Err = a.guardrailsOf(job); jobResult.Err != nil {
		jobResult.RunErrors = []error{jobResult.Err}
		return jobResult
	}
	r.options = a.loadOptions(ctx, job)
	if job.Source.SelectedBy == "" && !job.Local {
		// The parsed manifests are not worth their memory in a command, which soon ends, nor for a selector's sources, which are many and small.
		r.options.Cache = a.cache(job.Source.Name)
	}

	connections, err := r.connectionsToRun(ctx)
	jobResult.RunErrors = []error{err}
	for _, name := range connections {
		client, err := r.client(name)
		if err == nil {
			run := runOn(ctx, client, r.request(name))
			// A lost ledger cannot tell what is left to clean up.
			jobResult.Runs, jobResult.Incomplete, err = append(jobResult.Runs, run), jobResult.Incomplete || run.Lost != nil, run.Err
		}
		if err != nil && len(connections) > 1 {
			err = fmt.Errorf("connection %s: %w", name, err)
		}
		jobResult.RunErrors = append(jobResult.RunErrors, err)
	}
	if job.Wait > 0 && jobResult.Applied {
		r.waitForInstances(ctx)
	}
	r.reportUnchecked()
	for _, run := range jobResult.Runs {
		jobResult.Problems = slices.Concat(jobResult.Problems, run.Notes)
	}
	if wait := jobResult.Wait(); wait != nil {
		note := diag.Problem{Severity: diag.Note, Message: fmt.Sprintf("the head of the branch, %.8s, is not applied yet: %s", wait.Head, wait), Remedy: "--skip-wait applies it now"}
		jobResult.Problems = slices.Concat(jobResult.Problems, diag.List{note})
	}
	jobResult.Err = errors.Join(slices.Concat(jobResult.RunErrors, jobResult.Unchecked)...)
	return jobResult
}

// request completes the job's request for its run on one connection.
func (r *jobRun) request(connection string) engine.Request {
	request, settings := r.job.Request, r.job.Source
	if len(r.result.Runs) > 0 {
		// Each run needs an id of its own.
		request.RunID = ""
	}
	request.Source, request.Load, request.Place, request.Neighbours = settings.Name, r.loader(connection, r.job.Manifests), r.job.Place, r.neighbours(connection)
	request.LoadCached, request.MayHaveReplaced = r.loader(connection, r.job.cached()), r.mayHaveReplaced
	request.IsFollowed, request.Follows = len(r.Config.Followers(settings.Name)) > 0, settings.After != nil
	request.Promotion = func() *state.Promotion { return r.promotion }
	request.Scope, request.Selects, request.Assigned = settings.Scope, r.guardrails.selectsInScope, r.guardrails.selectsByConfig
	request.Windows, request.LockWait, request.InUse = settings.Windows, r.Config.LockWait, r.inUse
	request.Guard, request.Budget = r.guardrails.guard(connection, request.Guard), *cmp.Or(settings.DeletionBudget, &r.Config.DeletionBudget)
	request.Proposed = r.job.Proposed
	request.IsStrict = cmp.Or(settings.Protection, r.Config.Protection) == "strict"
	request.ApproveCommand = cmp.Or(request.ApproveCommand, "pulsync apply --source "+settings.Name+" --approve ")
	request.Confirmed, request.ReadLedger = fingerprint(r.job.Confirmed, connection), r.ledger
	if settings.Git != nil && !r.job.Local {
		request.Waiters = &r.waiters
	}
	if !r.job.Local {
		request.MayChangeOthers = r.guardrails.isExplicitlyInScope
	}
	return request
}

// mayHaveReplaced reports whether the job's source is a selector's, and the other one may be a source that named the namespace before.
func (r *jobRun) mayHaveReplaced(other string) bool {
	_, isConfigured := r.Config.Source(other)
	return r.job.Source.SelectedBy != "" && !isConfigured
}

// loader returns the function that loads the source for its run on one connection.
func (r *jobRun) loader(connection string, manifests source.Source) func(context.Context) (*load.Result, error) {
	return func(ctx context.Context) (*load.Result, error) { return r.loadFrom(ctx, connection, manifests) }
}

// loadFrom fetches the source, and parses it unless the job has parsed that revision already.
// Secrets are always read again, because another run may have applied a newer one since.
func (r *jobRun) loadFrom(ctx context.Context, connection string, manifests source.Source) (*load.Result, error) {
	head, err := manifests.Fetch(ctx)
	if err == nil && r.job.isPromoted() {
		head, err = r.promote(ctx, connection, head)
	}
	if err != nil {
		return nil, err
	}
	if head == nil {
		// The source waits for a commit that it may apply. It is not empty, so nothing may be planned.
		r.result.Problems = r.goneCommit()
		return &load.Result{Unusable: true, Problems: r.result.Problems}, nil
	}
	if isSame := head == r.snapshot || r.snapshot != nil && head.Revision != "" && head.Revision == r.snapshot.Revision; !isSame || r.loaded.HasSecrets() {
		r.snapshot, r.loaded = head, r.guardrails.load(head, r.options)
		r.result.Revision, r.result.Problems, r.result.Unusable = r.loaded.Revision, r.loaded.Problems, r.loaded.Unusable
		r.result.Partial, r.result.IgnoredConnections = head.Partial, r.loaded.IgnoredConnections
	}
	return r.loaded, nil
}

// fingerprint returns the confirmed plan's fingerprint on one connection, or "" if no plan was confirmed.
func fingerprint(confirmed *result.Job, connection string) string {
	if confirmed == nil {
		return ""
	}
	for _, run := range confirmed.Runs {
		if run.Connection == connection {
			return run.Fingerprint()
		}
	}
	return new(plan.Plan).Fingerprint()
}
