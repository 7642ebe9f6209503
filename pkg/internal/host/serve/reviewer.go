package serve

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	// maxReviews bounds the pull requests of one source that wait for a plan.
	maxReviews = 100
	// reviewTries is finite, so that numbers which never succeed do not fill the list.
	reviewTries = 8
)

var errTooManyReviews = errors.New("too many pull requests are waiting for a plan")

// reviewer plans the pull requests of one source, one after another, beside the source's worker.
type reviewer struct {
	source *worker
	added  chan struct{}

	mu      sync.Mutex
	waiting []review
}

type review struct {
	hint  trigger.Hint
	due   time.Time
	tries int
}

func newReviewer(source *worker) *reviewer {
	return &reviewer{source: source, added: make(chan struct{}, 1)}
}

func (r *reviewer) add(h trigger.Hint) error {
	return r.put(review{hint: h, due: time.Now().Add(settleTime)})
}

// put keeps one entry for each number. A new hint takes the place of a retry, and not the other way round.
func (r *reviewer) put(next review) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch at := slices.IndexFunc(r.waiting, func(w review) bool { return w.hint.PullRequest == next.hint.PullRequest }); {
	case at < 0 && len(r.waiting) >= maxReviews:
		return errTooManyReviews
	case at < 0:
		r.waiting = append(r.waiting, next)
	case r.waiting[at].tries > 0:
		r.waiting[at] = next
	}
	slices.SortStableFunc(r.waiting, func(a, b review) int { return a.due.Compare(b.due) })
	select {
	case r.added <- struct{}{}:
	default:
	}
	return nil
}

// take waits for a review that is due, or for the end of ctx.
func (r *reviewer) take(ctx context.Context) (review, bool) {
	for ctx.Err() == nil {
		var due <-chan time.Time
		r.mu.Lock()
		if len(r.waiting) > 0 {
			first := r.waiting[0]
			if !first.due.After(time.Now()) {
				r.waiting = r.waiting[1:]
				r.mu.Unlock()
				return first, true
			}
			due = time.After(time.Until(first.due))
		}
		r.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-r.added:
		case <-due:
		}
	}
	return review{}, false
}

func (r *reviewer) work(ctx context.Context) {
	for current, ok := r.take(ctx); ok; current, ok = r.take(ctx) {
		h := current.hint
		err := r.source.handle.CallWithRecover(ctx, h)
		log := r.source.log.With("pullRequest", h.PullRequest, "delivery", h.Delivery, "error", err)
		delay := min(firstRetry<<current.tries, longestRetry)
		current.tries, current.due = current.tries+1, time.Now().Add(delay)
		var result string
		switch {
		case err == nil:
			result = "succeeded"
		case ctx.Err() != nil:
			log.Info("plan interrupted")
			return
		case !retry.IsPermanent(err) && current.tries < reviewTries && r.put(current) == nil:
			result = "retried"
			log.Warn("plan failed and will be retried", "after", delay)
		default:
			result = "failed"
			log.Error("plan failed")
		}
		r.source.metrics.runs.WithLabelValues(h.Source, h.Trigger, result).Inc()
	}
}
