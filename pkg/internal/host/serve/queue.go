package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

var (
	errUnknownSource = errors.New("no such source is configured")
	errStopping      = errors.New("the host is stopping")
)

// queue is the set of dirty sources. It holds at most one hint for each, however many arrive.
type queue struct {
	workers   map[string]*worker
	reviewers map[string]*reviewer
	metrics   *metrics
	stopped   atomic.Bool
}

// newQueue starts every source dirty, since what arrived while no process ran is lost.
func newQueue(sources []config.Source, handle trigger.Handler, log *slog.Logger, metrics *metrics) *queue {
	q := &queue{workers: map[string]*worker{}, reviewers: map[string]*reviewer{}, metrics: metrics}
	for _, source := range sources {
		w := newWorker(handle, log.With("source", source.Name), metrics)
		w.add(trigger.Hint{Source: source.Name, Trigger: trigger.Sweep})
		q.workers[source.Name] = w
		q.reviewers[source.Name] = newReviewer(w)
	}
	return q
}

// Send marks a source dirty and returns at once.
func (q *queue) Send(_ context.Context, h trigger.Hint) error {
	w, known := q.workers[h.Source]
	if !known {
		return fmt.Errorf("%w: %q", errUnknownSource, h.Source)
	}
	if q.stopped.Load() {
		return errStopping
	}
	q.metrics.hints.WithLabelValues(h.Source, h.Trigger).Inc()
	if h.Trigger == trigger.PullRequest {
		return q.reviewers[h.Source].add(h)
	}
	// Runs here have no deadline, so nothing is continued, and a hint that others fold into must be whole.
	h.From = nil
	w.add(h)
	return nil
}

// sweepEvery marks every source for a drift check at each interval, until ctx ends.
func (q *queue) sweepEvery(ctx context.Context, interval time.Duration) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			for name := range q.workers {
				_ = q.Send(ctx, trigger.Hint{Source: name, Trigger: trigger.Sweep})
			}
		}
	}
}

// run returns when ctx has ended and no handler is running.
func (q *queue) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range q.workers {
		running.Go(func() { w.work(ctx) })
	}
	for _, r := range q.reviewers {
		running.Go(func() { r.work(ctx) })
	}
	<-ctx.Done()
	q.stopped.Store(true)
	running.Wait()
}
