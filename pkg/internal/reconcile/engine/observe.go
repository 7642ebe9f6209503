package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// observation reads what a plan needs, and no more.
type observation struct {
	*run
	input plan.Input
	// declared and ending hold only what is selected.
	declared map[resource.ID]*resource.Declared
	ending   map[resource.ID]*state.Record
	live     map[resource.ID]resource.Live
	inBulk   savings
	// recounted are the topics whose partition count is read from their metadata, whatever the bulk read shows.
	recounted map[resource.ID]bool
	done      atomic.Int64
	total     int
}

func (r *run) observe(ctx context.Context, input plan.Input, removals []plan.Removal) map[resource.ID]resource.Live {
	o := &observation{run: r, input: input, declared: make(map[resource.ID]*resource.Declared, len(input.Declared)), ending: map[resource.ID]*state.Record{}, live: map[resource.ID]resource.Live{}}
	var wanted, ending []resource.ID
	var due []*resource.Declared
	for _, d := range input.Declared {
		if !input.Selected(d) {
			continue
		}
		o.declared[d.ID] = d
		if r.takes(d) && (!r.SkipUnchanged || !input.Unchanged(d) || r.recheck[d.ID]) {
			wanted, due = append(wanted, d.ID), append(due, d)
		}
	}
	// What a sweep has found to differ, a bulk read cannot confirm.
	o.inBulk = r.worthBulk(input, slices.DeleteFunc(due, func(d *resource.Declared) bool { return r.recheck[d.ID] }))
	o.recounted = shareToRecount(slices.DeleteFunc(slices.Clone(wanted), func(id resource.ID) bool { return !o.inBulk.covers(id) }), r.result.Run.Time)
	for _, removal := range removals {
		if removal.Selected && removal.Proceeds() {
			o.ending[removal.Record.ID] = removal.Record
			ending = append(ending, removal.Record.ID)
		}
	}
	o.total = len(wanted) + len(ending)
	r.Progress("reading", 0, o.total)
	if r.result.ResumeFrom = o.readInOrder(ctx, wanted, readingTime(ctx)); r.result.ResumeFrom == nil {
		o.readInOrder(ctx, ending, func() bool { return true })
	}
	for parents := o.unseenParents(); len(parents) > 0; parents = o.unseenParents() {
		o.total += len(parents)
		o.read(ctx, parents)
	}
	o.readGrants(ctx)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(o.live)), o.isMissing) {
		return o.live
	}
	// What was skipped as unchanged has gone with its parent, if that has.
	for _, d := range input.Declared {
		if _, seen := o.live[d.ID]; !seen && o.inMissingParent(d.ID) {
			o.live[d.ID] = resource.Live{}
		}
	}
	return o.live
}

// takes reports whether a resource can be observed, and was not left to an earlier run.
func (r *run) takes(d *resource.Declared) bool {
	return d.Refused == "" && (r.From == nil || inOrder(d.ID, *r.From) >= 0)
}

// batchSize is smaller under a deadline, so that the clock is looked at often enough.
func (o *observation) batchSize(ctx context.Context) int {
	if _, bounded := ctx.Deadline(); bounded {
		return 4 * o.admin.Workers()
	}
	return math.MaxInt
}

// readInOrder reads parents first, because what a missing one would hold needs no read.
// It returns the first resource that there was no time for.
func (o *observation) readInOrder(ctx context.Context, ids []resource.ID, hasTime func() bool) *resource.ID {
	slices.SortFunc(ids, inOrder)
	for first := true; len(ids) > 0; first = false {
		if !first && !hasTime() {
			return &ids[0]
		}
		size := leading(ids, o.batchSize(ctx), func(id resource.ID) resource.Kind { return id.Kind })
		o.read(ctx, ids[:size])
		ids = ids[size:]
	}
	return nil
}

func (o *observation) read(ctx context.Context, ids []resource.ID) {
	o.readInBulk(ctx, ids)
	found := make([]resource.Live, len(ids))
	each(o.admin.Workers(), ids, func(i int, id resource.ID) {
		if !o.inMissingParent(id) {
			found[i] = o.readOne(ctx, id)
		}
		o.Progress("reading", int(o.done.Add(1)), o.total)
	})
	for i, id := range ids {
		o.live[id] = found[i]
	}
}

// readInBulk reads the namespaces of the topics among ids side by side, where the topics would wait for them one by one.
func (o *observation) readInBulk(ctx context.Context, ids []resource.ID) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id resource.ID) bool { return !o.inBulk.covers(id) || o.inMissingParent(id) })
	ids = slices.CompactFunc(ids, func(a, b resource.ID) bool { return a.Namespace() == b.Namespace() })
	each(o.admin.Workers(), ids, func(_ int, id resource.ID) { o.inBulk.stored(ctx, o.bulk, id) })
}

// stored is a declared resource as the bulk read shows it, or nil.
func (o *observation) stored(ctx context.Context, d *resource.Declared) *policy.BulkTopic {
	if o.unwritten[d.ID] {
		// The bulk read comes later. If the write has landed since, it would pass for no change, and never be announced.
		return nil
	}
	return o.inBulk.stored(ctx, o.bulk, d.ID)
}

func (o *observation) readOne(ctx context.Context, id resource.ID) resource.Live {
	if ctx.Err() != nil {
		return resource.Live{Err: ctx.Err()}
	}
	kind, target := policy.KindOf(id.Kind), policy.Target{Client: o.look, ID: id}
	if d := o.declared[id]; d != nil && d.Refused == "" {
		return o.readDeclared(ctx, d)
	}
	if kind.Name.IsAttached() {
		return kind.Observe(ctx, target, []*policy.Policy{kind.Policy(resource.Key(id.Part))})
	}
	live := kind.Observe(ctx, target, nil)
	switch record := o.ending[id]; {
	case record == nil || live.Err != nil:
	case !live.Exists:
		live.Err = kind.CheckGone(ctx, target)
	case !record.ForceDelete || !id.Kind.HoldsMessages():
		target.Initial = record.Initial
		live.Blockers, live.Err = kind.DeletionBlockers(ctx, target)
	}
	return live
}

func (o *observation) readDeclared(ctx context.Context, d *resource.Declared) resource.Live {
	target := policy.Target{Client: o.look, ID: d.ID, Declared: d, Bulk: o.stored(ctx, d)}
	if record := o.input.Ledger.Record(o.input.Source, d.ID); record != nil {
		target.Recorded, target.LastRunSucceeded = slices.Collect(maps.Keys(record.Claims)), record.Digest != ""
	}
	var listed *int32
	if target.Bulk != nil {
		listed = target.Bulk.Partitions
		if !o.input.Unchanged(d) || o.recounted[d.ID] || o.recheck[d.ID] {
			// The listing names the partitions that exist, so it may only repeat what the topic's metadata said not long ago.
			target.Bulk.Partitions = nil
		}
	}
	live := policy.KindOf(d.ID.Kind).Observe(ctx, target, o.input.Reads(d))
	// A push leaves missing partitions to the next sweep, as it does other drift.
	if policy.IsPartitioned(live.Values) && (!o.SkipUnchanged || o.recheck[d.ID]) {
		live.LacksPartitions, live.Read[policy.PartitionsKey] = policy.LacksPartitions(ctx, target, live.Values, listed)
	}
	return live
}

// readGrants reads the grants that nobody declares on resources that claim them all.
func (o *observation) readGrants(ctx context.Context) {
	var grants []resource.ID
	for id, live := range o.live {
		if !live.Exists || !plan.ClaimsGrants(o.declared[id]) {
			continue
		}
		listed, err := policy.KindOf(resource.Permission).List(ctx, o.look, id)
		if err != nil {
			o.live[id] = resource.Live{Err: err}
		}
		grants = append(grants, slices.DeleteFunc(listed, func(grant resource.ID) bool {
			_, seen := o.live[grant]
			return seen || grant.Name != id.Name
		})...)
	}
	o.total += len(grants)
	o.read(ctx, grants)
}

func (o *observation) isMissing(id resource.ID) bool {
	live, seen := o.live[id]
	return seen && live.Err == nil && !live.Exists
}

func (o *observation) inMissingParent(id resource.ID) bool {
	return slices.ContainsFunc(id.Ancestors(), o.isMissing)
}

// unseenParents are those that a declared, missing resource needs and that have not been looked at.
func (o *observation) unseenParents() []resource.ID {
	var parents []resource.ID
	for id := range o.live {
		parent, hasParent := id.Parent()
		if _, seen := o.live[parent]; hasParent && !seen && o.declared[id] != nil && o.isMissing(id) && policy.KindOf(parent.Kind) != nil {
			parents = append(parents, parent)
		}
	}
	slices.SortFunc(parents, resource.ID.Compare)
	return slices.Compact(parents)
}
