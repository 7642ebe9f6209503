package httphost

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

var (
	errStopping = errors.New("the host is stopping")
	errTooLate  = fmt.Errorf("%w: earlier runs left too little time", trigger.ErrBusy)
)

// sourceQueue does the runs of one source, one at a time, while their senders wait for the result.
// It joins only equal hints, and merges none, so that each sender gets the result of the run that it asked for.
type sourceQueue struct {
	handle trigger.Handler
	// A run that had to wait is not started with less than minRunTime left before its deadline.
	minRunTime time.Duration
	stopping   <-chan struct{}
	// running holds a token during a run.
	running chan struct{}

	mu      sync.Mutex
	waiting map[runKey]*sharedRun
}

// runKey is equal for hints that ask for the same run.
type runKey struct {
	trigger.Key
	trigger string
	from    resource.ID
}

type sharedRun struct {
	// done is closed once err is set.
	done chan struct{}
	err  error
}

func newSourceQueue(handle trigger.Handler, minRunTime time.Duration, stopping <-chan struct{}) *sourceQueue {
	return &sourceQueue{handle: handle, minRunTime: minRunTime, stopping: stopping, running: make(chan struct{}, 1), waiting: map[runKey]*sharedRun{}}
}

// run returns the result of a run that started after the call. Equal hints that wait at the same time share one run.
func (q *sourceQueue) run(ctx context.Context, h trigger.Hint) error {
	key := runKey{Key: h.Key(), trigger: h.Trigger}
	if h.From != nil {
		key.from = *h.From
	}
	q.mu.Lock()
	shared, duplicate := q.waiting[key]
	if !duplicate {
		shared = &sharedRun{done: make(chan struct{})}
		q.waiting[key] = shared
	}
	q.mu.Unlock()
	if duplicate {
		<-shared.done
		return shared.err
	}

	defer close(shared.done)
	shared.err = q.acquire(ctx)
	// From here on the run may have read its source, so a later hint needs a run of its own.
	q.mu.Lock()
	delete(q.waiting, key)
	q.mu.Unlock()
	if shared.err == nil {
		shared.err = q.handle.CallWithRecover(ctx, h)
		<-q.running
	}
	return shared.err
}

// acquire waits until no other run is in progress. It fails if the host stops or too little time is left.
func (q *sourceQueue) acquire(ctx context.Context) error {
	select {
	case q.running <- struct{}{}:
		return nil
	default:
	}
	deadline, _ := ctx.Deadline()
	select {
	case q.running <- struct{}{}:
		return nil
	case <-q.stopping:
		return errStopping
	case <-time.After(time.Until(deadline) - q.minRunTime):
		return errTooLate
	}
}
