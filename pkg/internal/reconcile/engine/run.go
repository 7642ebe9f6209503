// Package engine takes one source through a plan, an apply or a sweep on one cluster. Start at apply.go.
//
// It only orders the steps. Each of them is a package beside this one, and none calls back into the engine.
package engine

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/observe"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// run is what a plan, an apply and a sweep have in common.
type run struct {
	request  Request
	client   *broker.Client
	observer *observe.Observer
	result   *result.Run
	// loadSource reads the source once, whoever calls it first.
	loadSource func() (*load.Result, error)
	// comments is what the pull requests say about the steps that need approval.
	comments commentFindings
	// background is the reading that is done ahead of need.
	background sync.WaitGroup
}

// perform calls steps with a new run, and returns the result once the run's background work has ended.
func perform(ctx context.Context, client *broker.Client, request Request, steps func(context.Context, *run) error) *result.Run {
	if request.Progress == nil {
		request.Progress = func(string, int, int) {}
	}
	r := &run{request: request, client: client}
	r.result = journal.NewRun(request.Source, client.Name, state.Run{ID: request.RunID, Trigger: request.Trigger, TraceParent: request.TraceParent})
	r.observer = observe.New(client, r.log())

	defer client.Bus.MarkInUse()()
	defer r.background.Wait()
	ctx, cancel := context.WithCancel(client.WaitingForFailovers(ctx))
	defer cancel()
	r.result.Err = adminapi.ExplainOutage(steps(ctx, r))
	return r.result
}

func (r *run) log() *slog.Logger {
	return r.client.Log.With("source", r.result.Source, "run", r.result.ID)
}

// loadOnce returns the function for run.loadSource.
func (r *run) loadOnce(ctx context.Context, read func(context.Context) (*load.Result, error)) func() (*load.Result, error) {
	return sync.OnceValues(func() (loaded *load.Result, err error) {
		if fault := panics.Logged(r.log(), func() { loaded, err = read(ctx) }); fault != nil {
			return nil, fault
		}
		return loaded, err
	})
}

// readLedger reads the ledger without the lock. Meanwhile it loads the source, and starts the reads of a full check.
func (r *run) readLedger(ctx context.Context) (*state.Ledger, error) {
	prefetch := func() {
		if source, err := r.loadSource(); err == nil && !source.Unusable && !r.request.SkipUnchanged {
			r.observer.Prefetch(ctx, slices.DeleteFunc(source.On(r.client.Name), func(d *resource.Declared) bool {
				return !observe.Options{From: r.request.From}.Includes(d) || !r.request.Selected(d)
			}))
		}
	}
	return store.ReadAndMeanwhile(ctx, r.client, func() { r.background.Go(prefetch) })
}
