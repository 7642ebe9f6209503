package write

// This file makes a write wait until those that it relies on are in force. Package plan says which those are.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

// beforePhase has the Writer's times as they were when a phase began. A phase may span many batches, and its resources do not rely on each other.
type beforePhase struct {
	phase                     int
	writtenAt, limitChangedAt time.Time
}

// afterReliedOn waits for the earlier writes that some resources of one phase rely on, and then calls write. It does so even if stop has ended.
func (w *Writer) afterReliedOn(stop context.Context, resources []*result.Resource, write func()) {
	if phase := resources[0].Plan.Phase(); w.before == nil || w.before.phase != phase {
		w.before = &beforePhase{phase, w.writtenAt, w.LimitChangedAt}
	}
	has := func(is func(*result.Resource) bool) bool {
		return stop.Err() == nil && slices.ContainsFunc(resources, is)
	}
	if has((*result.Resource).NeedsOthers) {
		_ = w.Staleness.Outlast(stop, w.before.writtenAt)
	}
	if has((*result.Resource).ReliesOnLimits) {
		_ = w.Staleness.Outlast(stop, w.before.limitChangedAt)
	}
	// These are asked first, because a write that fails is no longer counted, and may still land.
	writes, changesLimit := has((*result.Resource).Writes), has((*result.Resource).ChangesLimit)
	write()
	if writes {
		w.writtenAt = time.Now()
	}
	if changesLimit {
		w.LimitChangedAt = time.Now()
	}
}

// awaitReplacement waits before a topic loses a limit on stored messages that has just been set in its other scope.
// The two scopes can be in different partitions of the namespace's system topic, so a broker may learn of the removal first.
func (w *resourceWriter) awaitReplacement(ctx context.Context, replacement resource.Key) error {
	if replacement == "" || !w.Kind().Policy(replacement).CanDiscard() || w.Staleness.Outlast(ctx, w.sentAt[replacement]) == nil {
		return nil
	}
	return fmt.Errorf("not removed, because the run ended before %s was in force; the next run will remove it", replacement)
}
