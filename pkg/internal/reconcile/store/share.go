package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

var errAbandoned = errors.New("the run that this one shared the lock with has failed")

// need is what a run that shares the lock waits for.
type need struct {
	// events are to be published, and with flush the buffered ledger entries are to be sent.
	events []outcome.Event
	flush  bool
	// work is to be called. It may read the ledger, but not change it.
	work func()
	// othersDone is a wait until no other run can send an admin write any more.
	othersDone bool
	err        error
}

// sharing links a run to the others that share its lock.
type sharing struct {
	yield func(*need) bool
	// unfinished counts the runs that have not reached EndRun. Once all wait there, it is the number of those that have given up.
	unfinished *int
}

// Share calls steps for each of some runs, which must change different resources. The runs are coroutines: only one executes at a time,
// until it needs the broker. When all wait, their needs are met together, so many runs take no more round trips than one.
func (l *Locked) Share(ctx context.Context, runs []*result.Run, steps func(index int, locked *Locked)) {
	type coroutine struct {
		resume func() (*need, bool)
		need   *need
	}
	var active []*coroutine
	unfinished := len(runs)
	for i, run := range runs {
		resume, stop := iter.Pull(func(yield func(*need) bool) {
			own := newLocked(l.client, l.Lock, l.Publisher, run)
			own.sharing = &sharing{yield, &unfinished}
			steps(i, own)
		})
		defer stop()
		active = append(active, &coroutine{resume: resume, need: &need{}})
	}
	for len(active) > 0 {
		mayWrite := slices.ContainsFunc(active, func(c *coroutine) bool { return !c.need.othersDone })
		var needs []*need
		active = slices.DeleteFunc(active, func(c *coroutine) (hasEnded bool) {
			if c.need.othersDone && mayWrite {
				return false
			}
			if c.need, _ = c.resume(); c.need != nil {
				needs = append(needs, c.need)
			}
			return c.need == nil
		})
		l.meet(ctx, needs)
	}
}

// meet does what some runs wait for, and gives each its result.
func (l *Locked) meet(ctx context.Context, needs []*need) {
	var events []outcome.Event
	for _, n := range needs {
		events = append(events, n.events...)
	}
	publish := sync.OnceValue(func() error { return l.Publisher.Publish(ctx, events) })
	flush := sync.OnceValue(func() error { return l.Lock.Flush(ctx) })
	for _, n := range needs {
		if len(n.events) > 0 {
			n.err = publish()
		} else if n.flush {
			n.err = flush()
		}
	}
	// Publishing changes the ledger, so the work starts only now.
	var working sync.WaitGroup
	for _, n := range needs {
		if n.work != nil {
			working.Go(func() { n.err = panics.Logged(l.log, n.work) })
		}
	}
	working.Wait()
}

// await meets a need at once if the run has the lock to itself. Otherwise it is met together with the other runs' needs, under the context of Share.
func (l *Locked) await(ctx context.Context, n *need) error {
	if l.sharing == nil {
		l.meet(ctx, []*need{n})
	} else if !l.sharing.yield(n) {
		return errAbandoned
	}
	return n.err
}

// awaitOthers waits until no run that shares the lock can send an admin write any more, and reports whether they have all finished their work.
func (l *Locked) awaitOthers(ctx context.Context) (haveFinished bool, err error) {
	if l.sharing == nil {
		return true, nil
	}
	*l.sharing.unfinished--
	err = l.await(ctx, &need{othersDone: true})
	return *l.sharing.unfinished == 0, err
}

// InParallel calls work at the same time as the runs that share the lock call theirs. Work may read the ledger, but not change it.
func (l *Locked) InParallel(work func()) error {
	if l.sharing == nil {
		work()
		return nil
	}
	return l.await(context.Background(), &need{work: work})
}

// Flush sends the entries that AppendLater has buffered.
func (l *Locked) Flush(ctx context.Context) error { return l.await(ctx, &need{flush: true}) }

// Append stores entries. After a failure the lock counts as lost.
func (l *Locked) Append(ctx context.Context, entries ...state.Entry) error {
	if len(entries) == 0 {
		return l.LostError()
	}
	if err := l.AppendLater(entries...); err != nil {
		return err
	}
	return l.Flush(ctx)
}
