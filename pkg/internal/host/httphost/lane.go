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
	errNoTurn   = fmt.Errorf("%w: earlier runs left too little time", trigger.ErrBusy)
)

// lane does the runs of one source, one after another.
type lane struct {
	handle trigger.Handler
	// reserve is the least time that a run which had to wait is begun with.
	reserve  time.Duration
	stopping <-chan struct{}
	// turn is full during a run.
	turn chan struct{}

	mu      sync.Mutex
	waiting map[errand]*result
}

// errand is equal for hints that ask for the same run.
type errand struct {
	trigger     string
	from        resource.ID
	pullRequest int
}

type result struct {
	// known is closed once err is set.
	known chan struct{}
	err   error
}

func newLane(handle trigger.Handler, reserve time.Duration, stopping <-chan struct{}) *lane {
	return &lane{handle: handle, reserve: reserve, stopping: stopping, turn: make(chan struct{}, 1), waiting: map[errand]*result{}}
}

// run returns the result of a run that began after the call. Duplicates that wait together share one.
func (l *lane) run(ctx context.Context, h trigger.Hint) error {
	key := errand{trigger: h.Trigger, pullRequest: h.PullRequest}
	if h.From != nil {
		key.from = *h.From
	}
	l.mu.Lock()
	shared, duplicate := l.waiting[key]
	if !duplicate {
		shared = &result{known: make(chan struct{})}
		l.waiting[key] = shared
	}
	l.mu.Unlock()
	if duplicate {
		<-shared.known
		return shared.err
	}

	defer close(shared.known)
	shared.err = l.awaitTurn(ctx)
	// From here on the run may have read its source, so a later hint needs a run of its own.
	l.mu.Lock()
	delete(l.waiting, key)
	l.mu.Unlock()
	if shared.err == nil {
		shared.err = l.handle.CallWithRecover(ctx, h)
		<-l.turn
	}
	return shared.err
}

func (l *lane) awaitTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	deadline, _ := ctx.Deadline()
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-l.stopping:
		return errStopping
	case <-time.After(time.Until(deadline) - l.reserve):
		return errNoTurn
	}
}
