package engine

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
	// rounds is how often a write that was accepted but does not read back is sent.
	// Before 4.0.7, topic policies written in quick succession erase each other.
	rounds = 4
	// cachePause lets a broker's cache catch up before a read-back is believed.
	cachePause = 100 * time.Millisecond
)

var errNotConverged = errors.New("not converged")

// attempt sends the changes that are not with the broker yet, and returns those that it has not refused.
func (w *writer) attempt(ctx context.Context, changes []*plan.Change, live resource.Live) []*plan.Change {
	w.failed = w.send(ctx, slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return w.sent[c.Key] }), live)
	return slices.DeleteFunc(changes, func(c *plan.Change) bool {
		if err := w.failed[c.Key]; err != nil && !adminapi.MayHaveLanded(err) {
			c.Failure = err
		}
		return c.Failure != nil
	})
}

// converge writes attempted changes again until they all read back. Every round reads them all, since a rewrite can undo another.
func (w *writer) converge(ctx context.Context, changes []*plan.Change, stored *policy.BulkTopic) {
	for round := 1; len(changes) > 0; round++ {
		target := w.fresh()
		target.Bulk, stored = stored, nil
		live := w.Kind().Read(ctx, target, w.policies(changes))
		if (w.paced || len(w.missing(changes, live)) > 0) && retry.Sleep(ctx, cachePause*time.Duration(round)) == nil {
			if w.ID.Kind == resource.Topic && w.isOld(ctx) {
				w.awaitVisible(ctx, w.last)
			}
			live = w.Kind().Read(ctx, w.fresh(), w.policies(changes))
		}
		again := false
		for _, change := range changes {
			again = w.judge(change, live, w.failed[change.Key], round == rounds) || again
		}
		if !again {
			return
		}
		w.paced = w.ID.Kind == resource.Topic
		changes = w.attempt(ctx, slices.DeleteFunc(changes, func(c *plan.Change) bool { return c.Failure != nil }), live)
	}
}

// missing lists the changes that are known not to hold.
func (w *writer) missing(changes []*plan.Change, live resource.Live) []*plan.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool {
		return live.Get(c.Key).Err != nil || w.Kind().Policy(c.Key).Satisfied(c.After, live.Get(c.Key))
	})
}

// judge decides a change by its read-back, and reports whether to send it again.
func (w *writer) judge(change *plan.Change, live resource.Live, sendErr error, isLast bool) (again bool) {
	p, holds := w.Kind().Policy(change.Key), live.Get(change.Key)
	w.sent[change.Key] = true
	switch {
	case p.Satisfied(change.After, holds), sendErr == nil && (p.WriteOnly || p.CreateOnly):
	case sendErr != nil:
		// It may still land, after a time-out.
		change.Failure, w.unsure[change.Key] = sendErr, true
	case holds.Err != nil:
		change.Failure, w.unsure[change.Key] = fmt.Errorf("written, but it could not be read back: %w", holds.Err), true
	case isLast:
		change.Failure = fmt.Errorf("%w: the broker accepted the write, but holds %s; its version may lack the policy or silently drop a field of it", errNotConverged, w.Kind().Show(change.Key, holds))
		if change.Claim != "" && holds.JSON != change.Before.JSON && w.Next != nil {
			// Part of it took effect, and that part is ours to remove.
			w.Next = w.Next.Clone()
			w.Next.Claims[change.Key] = holds.Digest()
		}
	default:
		w.sent[change.Key] = false
		return true
	}
	return false
}
