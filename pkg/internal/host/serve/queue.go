package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/host/hintqueue"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	debounce = 50 * time.Millisecond
	// Retry delays double from firstRetry to longestRetry. They need no jitter, because each source has a single worker.
	firstRetry   = time.Second
	longestRetry = time.Minute
	// maxPlans limits the pull requests of one source that wait for a plan.
	maxPlans = 100
	// maxPlanAttempts keeps pull requests whose plans never succeed from filling the queue.
	maxPlanAttempts = 8
)

var (
	errUnknownSource = errors.New("no such source is configured")
	errStopping      = errors.New("the host is stopping")
	errTooManyPlans  = errors.New("too many pull requests are waiting for a plan")
)

// Queue holds the hints of every source in memory.
type Queue struct {
	// applies and plans have a queue and a worker for each source, so that no apply waits for a pull request's plan.
	applies, plans map[string]*hintqueue.Queue
	stopped        atomic.Bool
	hints, runs    *prometheus.CounterVec
}

// NewQueue starts with a sweep of every source, because hints that were sent while no process ran are lost.
func NewQueue(sources []config.Source, registry prometheus.Registerer) *Queue {
	q := &Queue{
		applies: map[string]*hintqueue.Queue{}, plans: map[string]*hintqueue.Queue{},
		hints: newCounter(registry, "pulsync_queue_hints_total", "Hints queued, before they are folded.", "source", "trigger"),
		runs:  newCounter(registry, "pulsync_queue_runs_total", "Runs that ended.", "source", "trigger", "result"),
	}
	for _, source := range sources {
		q.plans[source.Name] = hintqueue.New(hintqueue.Options{Debounce: debounce, OnHint: hintqueue.StartOver, MaxKeys: maxPlans})
		q.applies[source.Name] = hintqueue.New(hintqueue.Options{Debounce: debounce, OnHint: hintqueue.RetryNow})
		q.applies[source.Name].Add(trigger.Hint{Source: source.Name, Trigger: trigger.Sweep})
	}
	return q
}

func newCounter(registry prometheus.Registerer, name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Send queues a hint and returns at once.
func (q *Queue) Send(_ context.Context, h trigger.Hint) error {
	queue := q.applies[h.Source]
	switch {
	case queue == nil:
		return fmt.Errorf("%w: %q", errUnknownSource, h.Source)
	case q.stopped.Load():
		return errStopping
	case h.Trigger == trigger.PullRequest:
		queue = q.plans[h.Source]
	}
	q.hints.WithLabelValues(h.Source, h.Trigger).Inc()
	// Runs have no deadline here, so none needs resuming, and each covers the whole source.
	h.From = nil
	if !queue.Add(h) {
		return errTooManyPlans
	}
	return nil
}

// run hands the hints to handle. It returns when ctx has ended and no call of handle is running.
func (q *Queue) run(ctx context.Context, handle trigger.Handler, log *slog.Logger) {
	var workers sync.WaitGroup
	for source := range q.applies {
		for _, queue := range []*hintqueue.Queue{q.applies[source], q.plans[source]} {
			workers.Go(func() {
				queue.Consume(ctx, func(item hintqueue.Item) {
					q.finish(ctx, queue, item, handle.CallWithRecover(ctx, item.Hint), log.With("source", source))
				})
			})
		}
	}
	<-ctx.Done()
	q.stopped.Store(true)
	workers.Wait()
}

// finish logs and counts the end of a run, and queues a retry if one may help.
func (q *Queue) finish(ctx context.Context, queue *hintqueue.Queue, item hintqueue.Item, err error, log *slog.Logger) {
	h, mayRetry := item.Hint, !retry.IsPermanent(err)
	noun, subject := "run", slog.String("trigger", h.Trigger)
	if h.Trigger == trigger.PullRequest {
		noun, subject = "plan", slog.Int("pullRequest", h.PullRequest)
		mayRetry = mayRetry && item.Failures+1 < maxPlanAttempts
	}
	log = log.With(subject, "delivery", h.Delivery)
	delay := min(firstRetry<<min(item.Failures, 10), longestRetry)
	var result string
	switch {
	case err == nil:
		result = "succeeded"
	case ctx.Err() != nil:
		log.Info(noun+" interrupted", "error", err)
		return
	case mayRetry && queue.Retry(item, delay):
		result = "retried"
		log.Warn(noun+" failed and will be retried", "after", delay, "error", err)
	default:
		result = "failed"
		log.Error(noun+" failed", "error", err)
	}
	q.runs.WithLabelValues(h.Source, h.Trigger, result).Inc()
}
