package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

const (
	// maxRounds is how often a write is sent that the broker accepts but does not show.
	// Before 4.0.7, topic policies written in quick succession erase each other.
	maxRounds = 4
	// cachePause lets an older broker's cache take in a write.
	cachePause = 100 * time.Millisecond
)

var errNotConverged = errors.New("not converged")

// verifyAndRetry reads changes back, and sends again those that are not visible. Every round reads them all, because a repeated write can undo another.
func (w *resourceWriter) verifyAndRetry(ctx context.Context, changes []*plan.Change, inBulk *policy.BulkTopic) {
	for round := 1; len(changes) > 0; round++ {
		live := w.readBack(ctx, changes, inBulk, round)
		inBulk = nil
		again := false
		for _, change := range changes {
			again = w.verify(change, live, w.sendErrors[change.Key], round == maxRounds) || again
		}
		if !again {
			return
		}
		w.paced = w.ID.Kind == resource.Topic
		changes = w.attempt(ctx, slices.DeleteFunc(changes, func(c *plan.Change) bool { return c.Failure != nil }), live)
	}
}

// readBack reads the policies of changes that have been sent.
func (w *resourceWriter) readBack(ctx context.Context, changes []*plan.Change, inBulk *policy.BulkTopic, round int) (live resource.Live) {
	read := func(target policy.Target) bool {
		live = w.Kind().Read(ctx, target, w.policies(changes))
		return !slices.ContainsFunc(changes, func(c *plan.Change) bool { return w.contradicts(live, c) })
	}
	staleness := w.Staleness
	if round > 1 {
		// The broker has lost or altered a write before, so a lagging cache is no longer the likely cause.
		staleness /= maxRounds
	}
	var isShown bool
	stopped := staleness.Await(ctx, func() bool {
		target := w.uncached()
		target.Bulk, inBulk = inBulk, nil
		isShown = read(target)
		return isShown
	})
	if stopped == nil && (w.paced || !isShown) && retry.Sleep(ctx, cachePause*time.Duration(round)) == nil && w.ID.Kind == resource.Topic && w.ErasesQuickWrites(ctx) {
		w.awaitLastWrite(ctx)
	}
	// A removal that the broker did not accept looks done if the reply is that of a stopping broker.
	isInDoubt := slices.ContainsFunc(changes, func(c *plan.Change) bool { return c.After.IsUnset() && w.sendErrors[c.Key] != nil })
	if !isShown || isInDoubt {
		read(w.checked(ctx))
	} else if w.paced {
		read(w.uncached())
	}
	if w.ID.Kind == resource.Topic && w.sendErrors[policy.PartitionsKey] != nil && policy.IsPartitioned(live.Values) {
		// A broker stores the count before it makes the partitions, so the count does not show that a failed write has taken effect.
		live.LacksPartitions, live.Read[policy.PartitionsKey] = policy.LacksPartitions(ctx, w.uncached(), live.Values, nil)
	}
	return live
}

// contradicts reports whether a read-back says that the resource is missing, or has another value than the change wrote.
func (w *resourceWriter) contradicts(live resource.Live, change *plan.Change) bool {
	value := live.Get(change.Key)
	return adminapi.IsAbsent(value.Err) || value.Err == nil && !w.Kind().Policy(change.Key).Satisfied(change.After, value)
}

// verify decides by its read-back whether a change succeeded or failed, or else reports that it should be sent again.
func (w *resourceWriter) verify(change *plan.Change, live resource.Live, sendErr error, isLast bool) (again bool) {
	p, value := w.Kind().Policy(change.Key), live.Get(change.Key)
	w.accepted[change.Key] = true
	isUnproven := slices.Contains(live.Unproven, change.Key) || change.Key == policy.PartitionsKey && live.LacksPartitions
	switch {
	case p.Satisfied(change.After, value) && (sendErr == nil || !isUnproven), sendErr == nil && (p.WriteOnly || p.CreateOnly):
	case sendErr != nil:
		// After a time-out the write may still take effect.
		change.Failure, w.Unconfirmed[change.Key] = sendErr, true
	case value.Err != nil:
		change.Failure, w.Unconfirmed[change.Key] = fmt.Errorf("written, but it could not be read back: %w", value.Err), true
	case isLast:
		change.Failure = fmt.Errorf("%w: the broker accepted the write, but holds %s; its version may lack the policy or silently drop a field of it", errNotConverged, w.Kind().Show(change.Key, value))
		if change.Claim != "" && value.JSON != change.Before.JSON && w.Next != nil {
			// Part of the write took effect. The source claims that value, so that it can remove it later.
			w.EditNext().Claims[change.Key] = w.Kind().ForDigest(w.ID, change.Key, value).Digest()
		}
	default:
		w.accepted[change.Key] = false
		return true
	}
	return false
}

// These bound the wait for a write to become visible. An older broker can take many seconds over the first write in a namespace.
const (
	usualLag   = 2 * time.Second
	longestLag = 20 * time.Second
)

// awaitLastWrite gives an older broker's cache time to take in the last write, which the next one would otherwise erase.
// It always pauses first, because such a broker shows a write at once and may then show the earlier value again for a moment.
func (w *resourceWriter) awaitLastWrite(ctx context.Context) {
	lag := usualLag
	if len(w.lastWrite) > 0 && !w.hasTimedOut && w.ErasesQuickWrites(ctx) {
		lag = longestLag
	}
	for _, edit := range w.lastWrite {
		p := w.Kind().Policy(edit.Key)
		isVisible := func() bool {
			value := w.Kind().ReadKey(ctx, w.uncached(), edit.Key)
			return value.Err != nil || p.Satisfied(edit.After, value)
		}
		for pause, waited := cachePause, time.Duration(0); retry.Sleep(ctx, pause) == nil && !isVisible(); pause = min(2*pause, time.Second) {
			if waited += pause; waited >= lag {
				// This broker may drop the policy, so the long wait is not repeated.
				w.hasTimedOut = true
				return
			}
		}
	}
}
