package serve

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	// settleTime lets the rest of a burst arrive before a run starts.
	settleTime   = 50 * time.Millisecond
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// worker does the runs of one source, one after another.
type worker struct {
	handle  trigger.Handler
	log     *slog.Logger
	metrics *metrics

	mu      sync.Mutex
	pending trigger.Hint
	// dirty holds a token for the hints that arrived since the last take.
	dirty chan struct{}
}

func newWorker(handle trigger.Handler, log *slog.Logger, metrics *metrics) *worker {
	return &worker{handle: handle, log: log, metrics: metrics, dirty: make(chan struct{}, 1)}
}

func (w *worker) add(h trigger.Hint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = trigger.Merge(w.pending, h)
	select {
	case w.dirty <- struct{}{}:
	default:
	}
}

func (w *worker) take() trigger.Hint {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.dirty:
	default:
	}
	taken := w.pending
	w.pending = trigger.Hint{}
	return taken
}

func (w *worker) work(ctx context.Context) {
	// Only this process retries this source, so there is no herd for jitter to spread.
	delays := &backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: longestRetry, Multiplier: 2}
	var unfinished trigger.Hint
	var retryDue <-chan time.Time

	for w.awaitWork(ctx, retryDue) {
		current := trigger.Merge(unfinished, w.take())
		unfinished, retryDue = trigger.Hint{}, nil

		err := w.handle.CallWithRecover(ctx, current)
		log := w.log.With("trigger", current.Trigger, "delivery", current.Delivery)
		var result string
		switch {
		case err == nil:
			result = "succeeded"
			delays.Reset()
		case ctx.Err() != nil:
			log.Info("run interrupted", "error", err)
			return
		case retry.IsPermanent(err):
			result = "failed"
			delays.Reset()
			log.Error("run failed", "error", err)
		default:
			result = "retried"
			delay := delays.NextBackOff()
			unfinished, retryDue = current, time.After(delay)
			log.Warn("run failed and will be retried", "after", delay, "error", err)
		}
		w.metrics.runs.WithLabelValues(current.Source, current.Trigger, result).Inc()
	}
}

// awaitWork reports whether to run. A new hint does not wait for a retry's delay: it may bring the cure.
func (w *worker) awaitWork(ctx context.Context, retryDue <-chan time.Time) bool {
	select {
	case <-ctx.Done():
	case <-retryDue:
	case <-w.dirty:
		select {
		case <-ctx.Done():
		case <-time.After(settleTime):
		}
	}
	return ctx.Err() == nil
}
