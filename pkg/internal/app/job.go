package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/engine"
	"github.com/pulsync/pulsync/pkg/internal/load"
	"github.com/pulsync/pulsync/pkg/internal/plan"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Job is a source to plan or apply.
type Job struct {
	Source config.Source
	// Fetch returns the source's head.
	Fetch func(context.Context) (*source.Snapshot, error)
	// Local means that a person runs the CLI on files of their own.
	Local bool
	// Request has the options of each run. Its Source and Load are filled in.
	Request engine.Request
	// Confirmed, if set, limits an apply to the writes of this earlier plan.
	Confirmed *Outcome
}

// Outcome is what a job did or would do.
type Outcome struct {
	Source, Revision string
	Problems         diag.List
	Runs             []*engine.Result
	// Err is what stopped any of the runs.
	Err error
}

// Counts tallies all runs.
func (o *Outcome) Counts() plan.Counts {
	var all plan.Plan
	for _, run := range o.Runs {
		all.Resources = append(all.Resources, run.Plan.Resources...)
	}
	return all.Counts()
}

// Failed reports whether anything failed or was blocked.
func (o *Outcome) Failed() bool {
	return o.Err != nil || o.Problems.HasErrors() || o.Counts().Failed > 0
}

// Plan says what Apply would do.
func (a *App) Plan(ctx context.Context, job Job) *Outcome {
	return a.run(ctx, job, (*engine.Engine).Plan)
}

// Apply makes each cluster match the source.
func (a *App) Apply(ctx context.Context, job Job) *Outcome {
	return a.run(ctx, job, (*engine.Engine).Apply)
}

// Validate reads a source without a cluster.
func (a *App) Validate(ctx context.Context, job Job) (*load.Result, error) {
	snapshot, err := job.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	options := a.loadOptions(job)
	options.Offline = true
	if _, known := options.SystemNamespaces[options.Connection]; !known {
		options.SystemNamespaces[options.Connection] = config.DefaultSystemNamespace
	}
	return load.Load(snapshot, options), nil
}

// loadOptions is what configuration says about reading a source.
func (a *App) loadOptions(job Job) load.Options {
	options := load.Options{Connection: job.Source.Connection, SystemNamespaces: map[string]string{}}
	for _, connection := range a.Config.Connections {
		options.SystemNamespaces[connection.Name] = connection.SystemNamespace
	}
	return options
}

type runFunc func(*engine.Engine, context.Context, engine.Request) (*engine.Result, error)

func (a *App) run(ctx context.Context, job Job, run runFunc) *Outcome {
	outcome := &Outcome{Source: job.Source.Name}
	var snapshot *source.Snapshot
	var loaded *load.Result
	request := job.Request
	request.Source, request.LockWait = job.Source.Name, a.Config.LockWait
	request.Load = func(ctx context.Context) (*load.Result, error) {
		head, err := job.Fetch(ctx)
		if err != nil {
			return nil, err
		}
		if head != snapshot {
			snapshot, loaded = head, load.Load(head, a.loadOptions(job))
			outcome.Revision, outcome.Problems = loaded.Revision, loaded.Problems
		}
		return loaded, nil
	}

	connections, err := a.addressed(ctx, job, request)
	errs := []error{err}
	for _, name := range connections {
		e, err := a.Engine(name)
		if err == nil {
			var result *engine.Result
			request.Confirmed = job.Confirmed.fingerprint(name)
			result, err = run(e, ctx, request)
			outcome.Runs = append(outcome.Runs, result)
		}
		if err != nil && len(connections) > 1 {
			err = fmt.Errorf("connection %s: %w", name, err)
		}
		errs = append(errs, err)
	}
	outcome.Err = errors.Join(errs...)
	return outcome
}

func (o *Outcome) fingerprint(connection string) string {
	if o == nil {
		return ""
	}
	for _, run := range o.Runs {
		if run.Connection == connection {
			return run.Plan.Fingerprint()
		}
	}
	return new(plan.Plan).Fingerprint()
}

// addressed lists the connections that a source declares anything on, or has claims on.
func (a *App) addressed(ctx context.Context, job Job, request engine.Request) ([]string, error) {
	if !job.Local && len(a.Config.Connections) == 1 {
		return []string{a.Config.Connections[0].Name}, nil
	}
	loaded, err := request.Load(ctx)
	usable := err == nil && !loaded.Unusable &&
		(!loaded.Problems.HasErrors() || slices.ContainsFunc(loaded.Resources, func(d *resource.Declared) bool { return d.Refused == "" }))
	switch {
	case len(a.Config.Connections) == 0:
		return nil, ErrNoConnection
	case !usable && (job.Local || job.Source.Connection == ""):
		return nil, err
	case !usable:
		// The run meets the same fault, and announces it.
		return []string{job.Source.Connection}, nil
	}
	var names []string
	var errs []error
	for _, connection := range a.Config.Connections {
		needed := connection.Name == job.Source.Connection || len(loaded.On(connection.Name)) > 0
		if !needed && job.Source.Name != "" {
			needed, err = a.hasClaims(ctx, connection.Name, job.Source.Name)
			errs = append(errs, err)
		}
		if needed {
			names = append(names, connection.Name)
		}
	}
	if err := errors.Join(errs...); err != nil {
		a.Log.Warn("could not check for claims on a cluster that the source does not mention", "source", job.Source.Name, "error", err)
	}
	return names, nil
}

func (a *App) hasClaims(ctx context.Context, connection, source string) (bool, error) {
	e, err := a.Engine(connection)
	if err != nil {
		return false, err
	}
	book, err := e.Book(ctx)
	return err == nil && len(book.Records(source)) > 0, err
}
