package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// run is one plan or apply.
type run struct {
	*Engine
	Request
	result *result.Run
	log    *slog.Logger
	// look is the cluster as it was before this run wrote to it.
	look *adminapi.Cache
	bulk *bulk.Reader
	// unwritten are the resources where look shows that an earlier run's write had not taken effect.
	unwritten   map[resource.ID]bool
	whereabouts whereabouts
	moves       moves
	// isNarrowed means that selectors on the command line, or named files, leave a part of the source out.
	isNarrowed bool
	// alerts are the warnings that an event tells of whenever they change.
	alerts []string
	// background is what the run does ahead of need. It ends before the run does.
	background sync.WaitGroup
	source     struct {
		sync.Once
		result *load.Result
		err    error
	}
}

func (e *Engine) newRun(request Request) *run {
	if request.Progress == nil {
		request.Progress = func(string, int, int) {}
	}
	id := cmp.Or(request.RunID, uuid.NewString())
	log, look := e.log.With("source", request.Source, "run", id), adminapi.NewCache(e.admin)
	return &run{
		Engine: e, Request: request, log: log, look: look, bulk: bulk.New(look, e.admin, e.bus, log),
		result: &result.Run{
			Source: request.Source, Connection: e.connection.Name, Plan: &plan.Plan{},
			Run: state.Run{ID: id, Trigger: request.Trigger, TraceParent: request.TraceParent, Time: time.Now().UTC()},
		},
	}
}

// warn adds a warning about the whole run, which an event must tell of.
func (r *run) warn(text string) {
	r.result.Warnings, r.alerts = append(r.result.Warnings, text), append(r.alerts, text)
}

// begin brackets a run. End stops what it has under way in the background.
func (r *run) begin(ctx context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := r.bus.Use()
	return ctx, func() {
		cancel()
		r.background.Wait()
		done()
	}
}

// loaded reads the source once, whoever asks first.
func (r *run) loaded(ctx context.Context) (*load.Result, error) {
	r.source.Do(func() {
		// This may be the background, where no host can recover, and one source must not end the process.
		if caught := panics.Catch(func() { r.source.result, r.source.err = r.Load(ctx) }); caught != nil {
			r.source.err = fmt.Errorf("a fault in pulsync while reading the source; please report it: %v", caught.Cause)
			r.log.Error("panic", "cause", caught.Cause, "stack", caught.Stack)
		}
	})
	return r.source.result, r.source.err
}
