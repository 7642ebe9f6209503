package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// longestGrace is how long a stopped run may take to finish the writes that it has begun.
const longestGrace = 10 * time.Second

var errTimeUp = errors.New("the host's deadline is near")

// stages splits a run's time. Stop ends when nothing new may be begun, and work
// when what was begun must be given up. Both end before the host's deadline.
func stages(ctx context.Context) (stop, work context.Context, cancel func()) {
	work, endWork := context.WithCancel(context.WithoutCancel(ctx))
	stop, endStop := ctx, func() {}
	grace := longestGrace
	if deadline, bounded := ctx.Deadline(); bounded {
		margin := min(longestGrace+2*time.Second, time.Until(deadline)/2)
		grace = margin * 5 / 6
		stop, endStop = context.WithDeadlineCause(ctx, deadline.Add(-margin), errTimeUp)
	}
	unwatch := context.AfterFunc(stop, func() { time.AfterFunc(grace, endWork) })
	return stop, work, func() {
		unwatch()
		endStop()
		endWork()
	}
}

// readingTime reports whether a run may go on observing. Reads get a third of the time that is left, so that writes get their turn.
func readingTime(ctx context.Context) func() bool {
	deadline, bounded := ctx.Deadline()
	until := time.Now().Add(time.Until(deadline) / 3)
	return func() bool { return !bounded || time.Now().Before(until) }
}

// inOrder is the order in which runs take resources.
func inOrder(a, b resource.ID) int {
	return cmp.Or(policy.Stage(a.Kind)-policy.Stage(b.Kind), a.Compare(b))
}

func earliest(a, b *resource.ID) *resource.ID {
	if a == nil || b != nil && inOrder(*b, *a) < 0 {
		return b
	}
	return a
}

// patience bounds the wait for the lock under a deadline. Waiting is the queue's job there, and costs nothing.
func patience(ctx context.Context, wait time.Duration) time.Duration {
	if _, bounded := ctx.Deadline(); bounded {
		return min(wait, time.Second)
	}
	return wait
}
