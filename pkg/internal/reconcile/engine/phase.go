package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

// writePhase writes the resources of one phase side by side, and reads them back.
func (a *apply) writePhase(ctx context.Context, resources []*result.Resource) []doubts {
	unsure, inBulk := make([]doubts, len(resources)), a.worthBulkReadBack(resources)
	groups := map[string]*writtenTogether{}
	for _, r := range resources {
		if inBulk.covers(r.ID) {
			group := cmp.Or(groups[r.ID.Namespace()], &writtenTogether{})
			group.toStart++
			groups[r.ID.Namespace()] = group
		}
	}
	var readBacks sync.WaitGroup
	each(a.admin.Workers(), acrossNamespaces(resources), func(_, i int) {
		r := resources[i]
		if r.Writes() && a.stop.Err() != nil {
			r.MarkNotReached()
		}
		a.result.Plan.Block(r.Plan, a.stepsOf)
		writes := r.Writes()
		if inBulk.covers(r.ID) {
			w := a.start(ctx, r)
			unsure[i] = w.unsure
			if all := groups[r.ID.Namespace()].add(w); all != nil {
				readBacks.Go(func() { a.readBackInBulk(ctx, all) })
			}
		} else {
			unsure[i] = a.write(ctx, r)
		}
		if writes {
			a.Progress("writing", int(a.done.Add(1)), int(a.total.Load()))
		}
	})
	readBacks.Wait()
	return unsure
}

// acrossNamespaces orders the indices of resources so that several namespaces are worked on
// at once. A namespace's first writes wait for it to load, and would leave the broker idle.
func acrossNamespaces(resources []*result.Resource) []int {
	const atOnce = 8
	type place struct{ wave, turn int }
	order, places, last := make([]int, len(resources)), make([]place, len(resources)), map[string]place{}
	for i, r := range resources {
		at, seen := last[r.ID.Namespace()]
		if !seen {
			at.wave = len(last) / atOnce
		}
		at.turn++
		order[i], places[i], last[r.ID.Namespace()] = i, at, at
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(places[a].wave-places[b].wave, places[a].turn-places[b].turn) })
	return order
}

// writtenTogether are the topics of one namespace and one batch, which share their read-back.
type writtenTogether struct {
	mu      sync.Mutex
	toStart int
	started []*writer
}

// add returns all the writers once the last has started.
func (g *writtenTogether) add(w *writer) []*writer {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.started = append(g.started, w); len(g.started) < g.toStart {
		return nil
	}
	return g.started
}

func (a *apply) readBackInBulk(ctx context.Context, writers []*writer) {
	after, spared := a.bulk.Again(), savings{}
	for _, w := range writers {
		spared.add(w.ID, w.policies(w.open))
	}
	scanning, cancel := context.WithTimeout(ctx, longestGrace/3)
	defer cancel()
	each(a.admin.Workers(), writers, func(_ int, w *writer) { w.finish(ctx, spared.stored(scanning, after, w.ID)) })
}
