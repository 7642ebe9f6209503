package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
)

var errNotFinished = errors.New("a fault in pulsync has ended all the runs that shared the lock; please report it")

// Waiters lists the pushes of one process that wait for a lock, so that its holder can apply them with its own.
// The zero value is ready for concurrent use, and nil lists nothing.
type Waiters struct {
	mu   sync.Mutex
	list []*waiter
}

// waiter is a run that waits for the lock. Between Waiters.take and release, the holder of the lock uses the run and its own goroutine does not.
type waiter struct {
	*run
	stop, work context.Context
	// stopWaiting cancels the run's own request for the lock.
	stopWaiting func()
	released    chan struct{}

	// isApplied means that the holder has done the run, with the result err.
	isApplied bool
	err       error
}

func (w *waiter) release() {
	if w.isApplied {
		w.stopWaiting()
	}
	close(w.released)
}

// lock waits for the lock, and starts to load the source once it has it. If mayBeTaken is set, the holder may apply the run meanwhile.
// The lock is then nil, and the error is the one with which the run has ended, if any.
func (r *run) lock(stop, work context.Context, mayBeTaken bool) (*store.Locked, error) {
	waiting, leave := stop, func() *waiter { return nil }
	if mayBeTaken && r.request.Waiters != nil {
		waiting, leave = r.request.Waiters.add(stop, work, r)
	}
	r.request.Progress("waiting for the lock", 0, 0)
	locked, err := store.Lock(waiting, r.client, r.result, r.request.LockWait, func() {
		if leave() == nil {
			r.background.Go(func() { _, _ = r.loadSource() })
		}
	})
	applied := leave()
	if applied == nil {
		return locked, err
	}
	if err == nil {
		locked.Release()
	}
	return nil, applied.err
}

// add lists a run, which must then ask for the lock with the returned context. It calls leave before it does anything else.
// That returns the waiter if the holder has applied the run, and otherwise nil.
func (all *Waiters) add(stop, work context.Context, r *run) (waiting context.Context, leave func() *waiter) {
	w := &waiter{run: r, stop: stop, work: work, released: make(chan struct{})}
	waiting, w.stopWaiting = context.WithCancel(stop)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(all.list, w)
	return waiting, sync.OnceValue(func() *waiter {
		if len(all.remove(func(listed *waiter) bool { return listed == w })) > 0 {
			return nil
		}
		if <-w.released; !w.isApplied {
			return nil
		}
		return w
	})
}

func (all *Waiters) hasAny(client *broker.Client) bool {
	if all == nil {
		return false
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.ContainsFunc(all.list, func(w *waiter) bool { return w.client == client })
}

// take removes the runs that wait for a client's lock, and returns them in the order in which they came. The caller must release each.
func (all *Waiters) take(client *broker.Client) []*waiter {
	return all.remove(func(w *waiter) bool { return w.client == client })
}

func (all *Waiters) remove(matches func(*waiter) bool) (removed []*waiter) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = slices.DeleteFunc(all.list, func(w *waiter) bool {
		if matches(w) {
			removed = append(removed, w)
		}
		return matches(w)
	})
	return removed
}
