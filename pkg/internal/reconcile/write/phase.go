package write

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
)

// Batch is a part of a plan, in the plan's order.
type Batch struct {
	Resources []*result.Resource
	// Block stops a resource's steps that depend on a step which was not taken. It is called just before the resource is written.
	Block func(*result.Resource)
	// OnWritten is called, from several goroutines, for each resource whose writes have been sent.
	OnWritten func()
}

// WriteBatch writes one phase after another. When stop ends, it begins no further resource.
func (w *Writer) WriteBatch(stop, work context.Context, batch Batch) {
	for rest := batch.Resources; len(rest) > 0; {
		batch.Resources = parallel.FirstGroup(rest, len(rest), func(r *result.Resource) int { return r.Plan.Phase() })
		w.afterReliedOn(stop, batch.Resources, func() { w.writePhase(stop, work, batch) })
		rest = rest[len(batch.Resources):]
	}
}

// writePhase writes resources in parallel. The topics of a namespace share one bulk read-back if that saves requests.
func (w *Writer) writePhase(stop, work context.Context, phase Batch) {
	inBulk, groups := w.estimateReadBack(phase.Resources), map[string]*readBackGroup{}
	for _, r := range phase.Resources {
		if namespace := r.ID.Namespace(); inBulk.Covers(r.ID) {
			groups[namespace] = cmp.Or(groups[namespace], &readBackGroup{})
			groups[namespace].size++
		}
	}
	for _, r := range phase.Resources {
		if r.Plan.Interim != nil && r.Writes() && stop.Err() == nil && w.writeInterim(work, r) {
			defer noteInterim(r)
		}
	}
	var readBacks sync.WaitGroup
	parallel.Each(w.Workers(), interleaveNamespaces(phase.Resources), func(_ int, r *result.Resource) {
		if r.Writes() && stop.Err() != nil {
			r.MarkNotReached()
		}
		phase.Block(r)
		if r.Writes() {
			defer phase.OnWritten()
		}
		if !inBulk.Covers(r.ID) {
			w.Write(work, r)
		} else if all := groups[r.ID.Namespace()].add(w.start(work, r)); all != nil {
			readBacks.Go(func() { w.readBackInBulk(work, all) })
		}
	})
	readBacks.Wait()
}

// writeInterim makes a resource let go of the names that it loses. That is a part of its planned change, which fails with it.
func (w *Writer) writeInterim(ctx context.Context, r *result.Resource) (isWritten bool) {
	edit := *r.Plan.Interim
	err := r.Kind().Write(ctx, policy.Target{Client: w.Client, ID: r.ID, Declared: r.Plan.Declared}, []policy.Edit{edit})
	if err != nil {
		r.Change(edit.Key).Failure = err
	}
	return err == nil
}

// noteInterim says in the failure of a change, and so in its event, that its first half was written.
func noteInterim(r *result.Resource) {
	if edit := r.Plan.Interim; r.Change(edit.Key).Failure != nil {
		r.Change(edit.Key).Failure = fmt.Errorf("only half written, and now %s: %w", r.Kind().Show(edit.Key, edit.After), r.Change(edit.Key).Failure)
	}
}

func (w *Writer) estimateReadBack(resources []*result.Resource) bulk.Estimate {
	estimate := bulk.Estimate{}
	if w.Bulk == nil || w.Bulk.HasScanFailed() {
		return estimate
	}
	for _, r := range resources {
		for _, change := range r.Writable() {
			if change.After.IsSet() {
				estimate.Add(r.ID, r.Kind().Policy(change.Key))
			}
		}
	}
	return estimate
}

// interleaveNamespaces orders resources so that sixteen namespaces are worked on at once.
// A namespace's first writes wait for the broker to load it, and would otherwise leave the broker idle.
func interleaveNamespaces(resources []*result.Resource) []*result.Resource {
	const atOnce = 16
	type position struct{ wave, turn int }
	positions, last := make(map[*result.Resource]position, len(resources)), map[string]position{}
	for _, r := range resources {
		at, seen := last[r.ID.Namespace()]
		if !seen {
			at.wave = len(last) / atOnce
		}
		at.turn++
		positions[r], last[r.ID.Namespace()] = at, at
	}
	return slices.SortedStableFunc(slices.Values(resources), func(a, b *result.Resource) int {
		return cmp.Or(positions[a].wave-positions[b].wave, positions[a].turn-positions[b].turn)
	})
}

// readBackGroup collects the topics of one namespace until all their writes have been sent.
type readBackGroup struct {
	mu      sync.Mutex
	size    int
	started []*resourceWriter
}

// add returns the whole group once it is complete, and nil before.
func (g *readBackGroup) add(w *resourceWriter) []*resourceWriter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.started = append(g.started, w); len(g.started) < g.size {
		return nil
	}
	return g.started
}

func (w *Writer) readBackInBulk(ctx context.Context, topics []*resourceWriter) {
	reader, estimate := w.Bulk.Fresh(), bulk.Estimate{}
	for _, topic := range topics {
		estimate.Add(topic.ID, topic.policies(topic.unverified)...)
	}
	scan, cancel := deadline.BulkReadBack(ctx)
	defer cancel()
	parallel.Each(w.Workers(), topics, func(_ int, topic *resourceWriter) { topic.finish(ctx, estimate.Read(scan, reader, topic.ID)) })
}
