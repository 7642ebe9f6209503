package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

type runFunc func(context.Context, *broker.Client, engine.Request) *result.Run

// running is a job under way.
type running struct {
	*App
	job     Job
	bounds  *guardrails
	outcome *result.Job
	// options have the job's context, because what is loaded outlives the first cluster's run.
	options  load.Options
	snapshot *source.Snapshot
	loaded   *load.Result
	// defined are the engines of the connections that manifests define. They last for this job only.
	defined map[string]*broker.Client
	// inUse says of each connection whether the source has manifests or claims there. One that could not be asked is in unasked instead.
	inUse   map[string]bool
	unasked map[string]error
}

func (a *App) run(ctx context.Context, job Job, run runFunc) *result.Job {
	if !job.Local {
		job.Place = place.OfSource(job.Source)
	}
	r := &running{App: a, job: job, outcome: &result.Job{Source: job.Source.Name}, defined: map[string]*broker.Client{}}
	r.inUse, r.unasked = map[string]bool{}, map[string]error{}
	defer func() {
		for _, client := range r.defined {
			client.Close()
		}
	}()
	if r.bounds, r.outcome.Err = a.guardrails(job); r.outcome.Err != nil {
		r.outcome.RunErrors = []error{r.outcome.Err}
		return r.outcome
	}
	r.options = a.loadOptions(ctx, job)
	r.options.Cache = a.cache(job.Source.Name)
	request := job.Request
	request.Place, request.InUse = job.Place, r.inUse
	request.Selects, request.Windows = r.bounds.touches, job.Source.Windows
	request.Assigned = r.bounds.assigns
	request.Source, request.LockWait, request.Load = job.Source.Name, a.Config.LockWait, r.load
	request.Budget = *cmp.Or(job.Source.DeletionBudget, &a.Config.DeletionBudget)
	request.ApproveCommand = cmp.Or(request.ApproveCommand, "pulsync apply --source "+job.Source.Name+" --approve ")
	if !job.Local {
		request.MayChangeOthers = r.bounds.statesScopeOf
	}
	request.LedgerOf = func(ctx context.Context, connection string) (string, error) {
		ledger, err := r.ledger(ctx, connection)
		if err != nil {
			return "", err
		}
		return ledger.Cluster.ID, nil
	}

	connections, err := r.addressed(ctx)
	r.outcome.RunErrors = []error{err}
	for _, name := range connections {
		client, err := r.client(name)
		if err == nil {
			request.Confirmed = fingerprint(job.Confirmed, name)
			request.Guard = r.bounds.guard(name, job.Request.Guard)
			request.Neighbours = r.neighbours(name)
			done := run(ctx, client, request)
			r.outcome.Runs, request.RunID = append(r.outcome.Runs, done), ""
			// A lost ledger cannot tell what is left to clean up.
			r.outcome.Incomplete = r.outcome.Incomplete || done.Lost != nil
			err = done.Err
		}
		if err != nil && len(connections) > 1 {
			err = fmt.Errorf("connection %s: %w", name, err)
		}
		r.outcome.RunErrors = append(r.outcome.RunErrors, err)
	}
	r.reportUnvisited()
	for _, result := range r.outcome.Runs {
		r.outcome.Problems = slices.Concat(r.outcome.Problems, result.Notes)
	}
	r.outcome.Err = errors.Join(slices.Concat(r.outcome.RunErrors, r.outcome.Unchecked)...)
	return r.outcome
}

func (r *running) load(ctx context.Context) (*load.Result, error) {
	head, err := r.job.Manifests.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	if isSame := head == r.snapshot || r.snapshot != nil && head.Revision != "" && head.Revision == r.snapshot.Revision; !isSame {
		r.snapshot, r.loaded = head, r.bounds.load(head, r.options)
		r.outcome.Revision, r.outcome.Problems, r.outcome.Unusable = r.loaded.Revision, r.loaded.Problems, r.loaded.Unusable
		r.outcome.Partial = head.Partial
	}
	return r.loaded, nil
}

func (r *running) client(name string) (*broker.Client, error) {
	if client := r.defined[name]; client != nil {
		return client, nil
	}
	for _, connection := range cmp.Or(r.loaded, &load.Result{}).Connections {
		if connection.Name == name {
			client, err := r.newClient(connection)
			if err == nil {
				r.defined[name] = client
			}
			return client, err
		}
	}
	return r.Client(name)
}

func (r *running) ledger(ctx context.Context, connection string) (*state.Ledger, error) {
	client, err := r.client(connection)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, client)
}

func fingerprint(o *result.Job, connection string) string {
	if o == nil {
		return ""
	}
	for _, run := range o.Runs {
		if run.Connection == connection {
			return run.Fingerprint()
		}
	}
	return new(plan.Plan).Fingerprint()
}

// addressed lists the connections that a source declares anything on, or has claims on.
func (r *running) addressed(ctx context.Context) ([]string, error) {
	settings := r.job.Source
	configured := r.inScope(r.Config.Connections)
	if !settings.Scope.HasConnection(settings.Connection) {
		settings.Connection = ""
	}
	if !r.job.Local && !settings.DefinesConnections && len(r.Config.Connections) == 1 && len(configured) == 1 {
		return []string{r.Config.Connections[0].Name}, nil
	}
	loaded, err := r.load(ctx)
	usable := err == nil && !loaded.Unusable &&
		(!loaded.Problems.HasErrors() || slices.ContainsFunc(loaded.Resources, func(d *resource.Declared) bool { return d.Refused == "" }))
	r.outcome.Incomplete = !usable
	switch {
	case err == nil && len(r.Config.Connections) == 0 && !loaded.HasConnections:
		return nil, ErrNoConnection
	case !usable && (r.job.Local || settings.Connection == ""):
		return nil, err
	case !usable:
		// The run meets the same fault, and announces it.
		return []string{settings.Connection}, nil
	}
	var names []string
	for _, connection := range slices.Concat(configured, loaded.Connections) {
		if len(loaded.On(connection.Name)) > 0 || !r.job.Local && connection.Name == settings.Connection || r.hasClaims(ctx, connection.Name) {
			r.inUse[connection.Name] = true
			names = append(names, connection.Name)
		}
	}
	if len(names) == 0 && settings.Connection != "" {
		names = append(names, settings.Connection)
	}
	return names, nil
}
