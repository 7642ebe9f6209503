package observe

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
)

// Observation is the live state of the resources that were read.
type Observation struct {
	// Live has maps that are shared, and must not be changed.
	Live map[resource.ID]resource.Live
	// ResumeFrom is the first declared resource that there was no time for, or nil. If it is set, no removal was read.
	ResumeFrom *resource.ID

	reading *reading
}

// reading is one call of Observe.
type reading struct {
	*Observer
	Options
	input plan.Input
	// declared and removed hold only what is selected.
	declared map[resource.ID]*resource.Declared
	removed  map[resource.ID]*state.Record
	live     map[resource.ID]resource.Live
	inBulk   bulk.Estimate
	// recounted are the topics whose partition count is read from their metadata, whatever the bulk read shows.
	recounted map[resource.ID]bool
	done      atomic.Int64
	total     int
}

// Observe reads the declared resources, those that are to be removed, and the parents of those that are missing.
func (o *Observer) Observe(ctx context.Context, input plan.Input, removals []plan.Removal, options Options) Observation {
	r := &reading{
		Observer: o, Options: options, input: input, declared: make(map[resource.ID]*resource.Declared, len(input.Declared)),
		removed: map[resource.ID]*state.Record{}, live: map[resource.ID]resource.Live{},
	}
	wanted := r.chooseDeclared()
	for _, removal := range removals {
		if removal.Selected && removal.Proceeds() {
			r.removed[removal.Record.ID] = removal.Record
		}
	}
	r.total = len(wanted) + len(r.removed)
	r.report(0)
	resumeFrom := r.readInOrder(ctx, wanted, deadline.ReadingTime(ctx))
	if resumeFrom == nil {
		r.readInOrder(ctx, slices.Collect(maps.Keys(r.removed)), func() bool { return true })
	}
	r.readRelated(ctx)
	return Observation{Live: r.live, ResumeFrom: resumeFrom, reading: r}
}

// ReadAgain asks the broker again about some resources, and updates Live. It includes the missing parents
// of those resources and the children of those that were missing, because such children were not read.
func (o Observation) ReadAgain(ctx context.Context, ids []resource.ID) {
	r, again := o.reading, map[resource.ID]bool{}
	for _, id := range ids {
		again[id] = true
		for _, ancestor := range id.Ancestors() {
			again[ancestor] = again[ancestor] || r.isMissing(ancestor)
		}
	}
	var reread []resource.ID
	for id := range r.live {
		if again[id] || slices.ContainsFunc(id.Ancestors(), func(ancestor resource.ID) bool { return again[ancestor] && r.isMissing(ancestor) }) {
			reread, r.recounted[id] = append(reread, id), true
		}
	}
	r.Forget(slices.Concat(ids, reread))
	r.Progress = nil
	r.readInOrder(ctx, reread, func() bool { return true })
	r.readRelated(ctx)
}

// readRelated reads what the results so far call for.
func (r *reading) readRelated(ctx context.Context) {
	for parents := r.unreadParents(); len(parents) > 0; parents = r.unreadParents() {
		r.total += len(parents)
		r.read(ctx, parents)
	}
	r.readUndeclaredAttached(ctx)
	r.markChildrenOfMissing()
}

// chooseDeclared lists the declared resources to read, and decides how to read them.
func (r *reading) chooseDeclared() (wanted []resource.ID) {
	var expected []*resource.Declared
	for _, d := range r.input.Declared {
		if !r.input.Selected(d) {
			continue
		}
		r.declared[d.ID] = d
		if !r.Includes(d) || r.SkipUnchanged && r.input.Unchanged(d) && !r.Recheck[d.ID] && !r.NeverSkipped[d.ID] && !r.input.HasRotatedSecret(d) {
			continue
		}
		// A bulk read only confirms expected values, so drifted resources do not count toward one.
		if wanted = append(wanted, d.ID); !r.Recheck[d.ID] {
			expected = append(expected, d)
		}
	}
	r.inBulk = r.estimateBulk(r.input, expected)
	r.recounted = shareToRecount(slices.DeleteFunc(slices.Clone(wanted), func(id resource.ID) bool { return !r.inBulk.Covers(id) }), r.Started)
	return wanted
}

// readInOrder reads parents first, because the children of a missing one need no read.
// It returns the first resource that there was no time for.
func (r *reading) readInOrder(ctx context.Context, ids []resource.ID, hasTime func() bool) *resource.ID {
	slices.SortFunc(ids, plan.CompareIDs)
	for isFirst := true; len(ids) > 0; isFirst = false {
		if !isFirst && !hasTime() {
			return &ids[0]
		}
		limit := len(ids)
		if deadline.Applies(ctx) {
			// Small batches let the run check the time often enough.
			limit = 4 * r.Workers()
		}
		batch := parallel.FirstGroup(ids, limit, func(id resource.ID) resource.Kind { return id.Kind })
		r.read(ctx, batch)
		ids = ids[len(batch):]
	}
	return nil
}

func (r *reading) read(ctx context.Context, ids []resource.ID) {
	// The namespaces are read in parallel first. Otherwise all workers would wait for one namespace after another.
	onePerNamespace := slices.DeleteFunc(slices.Clone(ids), func(id resource.ID) bool { return !r.inBulk.Covers(id) || r.inMissingParent(id) })
	onePerNamespace = slices.CompactFunc(onePerNamespace, func(a, b resource.ID) bool { return a.Namespace() == b.Namespace() })
	parallel.Each(r.Workers(), onePerNamespace, func(_ int, id resource.ID) { r.inBulk.Read(ctx, r.Bulk, id) })

	found := parallel.Map(r.Workers(), ids, func(id resource.ID) (live resource.Live) {
		if !r.inMissingParent(id) {
			live = r.readOne(ctx, id)
		}
		r.report(int(r.done.Add(1)))
		return live
	})
	for i, id := range ids {
		// Most resources are as declared, and were read like the one before. Sharing those maps saves an eighth of a large plan's memory.
		if i > 0 && maps.EqualFunc(found[i].Read, found[i-1].Read, func(a, b error) bool { return a == nil && b == nil }) {
			found[i].Read = found[i-1].Read
		}
		if d := r.declared[id]; d != nil && maps.EqualFunc(found[i].Values, d.Values, isSameValue) {
			found[i].Values = d.Values
		}
		r.live[id] = found[i]
	}
}

func isSameValue(a, b resource.Value) bool {
	return a.IsSet() && b.IsSet() && a.JSON == b.JSON && a.Secrets == b.Secrets
}

func (r *reading) report(done int) {
	if r.Progress != nil {
		r.Progress(done, r.total)
	}
}

func (r *reading) readOne(ctx context.Context, id resource.ID) resource.Live {
	if ctx.Err() != nil {
		return resource.Live{Err: ctx.Err()}
	}
	if d := r.declared[id]; d != nil && d.Refused == "" {
		return r.readDeclared(ctx, d)
	}
	kind, target := policy.KindOf(id.Kind), r.target(ctx, id)
	if id.Kind.IsAttached() {
		return kind.Observe(ctx, target, []*policy.Policy{kind.Policy(resource.Key(id.Part))})
	}
	if id.Kind.IsBuiltIn() {
		return kind.Observe(ctx, target, kind.Policies)
	}
	var policies []*policy.Policy
	if kind.Exclusive != "" {
		// A deletion frees the names that the resource has.
		policies = append(policies, kind.Policy(kind.Exclusive))
	}
	live := kind.Observe(ctx, target, policies)
	switch record := r.removed[id]; {
	case record == nil || live.Err != nil:
	case !live.Exists:
		live.Err = kind.CheckGone(ctx, target)
	default:
		target.Initial = record.Initial
		if live.Blockers, live.Err = kind.DeletionBlockers(ctx, target); record.ForceDelete && id.Kind.HoldsMessages() {
			live.Blockers, live.Err = live.Blockers.Forced(live.Err), nil
		}
	}
	return live
}

func (r *reading) readDeclared(ctx context.Context, d *resource.Declared) resource.Live {
	target := r.target(ctx, d.ID)
	target.Declared = d
	// Skip the bulk read if the cache showed an earlier run's write as missing. If that write has landed since, the bulk read
	// would show no change, and the write would never get its event.
	if !r.NotWritten[d.ID] {
		target.Bulk = r.inBulk.Read(ctx, r.Bulk, d.ID)
	}
	if record := r.input.Ledger.Record(r.input.Source, d.ID); record != nil {
		target.Recorded, target.LastRunSucceeded = slices.Collect(maps.Keys(record.Claims)), record.Digest != ""
		target.Claims = record.Claims
	}
	var listedPartitions *int32
	if target.Bulk != nil {
		listedPartitions = target.Bulk.Partitions
		if !r.input.Unchanged(d) || r.recounted[d.ID] || r.Recheck[d.ID] {
			// The listing shows the partitions that exist, which may be fewer than the metadata counts, so read the metadata.
			target.Bulk.Partitions = nil
		}
	}
	live := policy.KindOf(d.ID.Kind).Observe(ctx, target, r.input.Reads(d))
	// A push leaves missing partitions to the next sweep, as it does other drift.
	if policy.IsPartitioned(live.Values) && (!r.SkipUnchanged || r.Recheck[d.ID] || r.NotWritten[d.ID]) {
		live.LacksPartitions, live.Read[policy.PartitionsKey] = policy.LacksPartitions(ctx, target, live.Values, listedPartitions)
	}
	return live
}

// readUndeclaredAttached reads the attached resources, such as grants, that no manifest declares on a resource which claims them all.
func (r *reading) readUndeclaredAttached(ctx context.Context) {
	var found []resource.ID
	for id, live := range r.live {
		if !live.Exists || !plan.ClaimsAttached(r.declared[id]) {
			continue
		}
		for _, kind := range policy.AttachedKinds() {
			listed, err := kind.List(ctx, r.Cache, id)
			if err != nil {
				r.live[id] = resource.Live{Err: err}
			}
			found = append(found, slices.DeleteFunc(listed, func(attached resource.ID) bool {
				_, isRead := r.live[attached]
				return isRead || attached.Name != id.Name
			})...)
		}
	}
	r.total += len(found)
	r.read(ctx, found)
}

// markChildrenOfMissing notes that the resources which were skipped as unchanged are missing if their parent is.
func (r *reading) markChildrenOfMissing() {
	if !slices.ContainsFunc(slices.Collect(maps.Keys(r.live)), r.isMissing) {
		return
	}
	for _, d := range r.input.Declared {
		if _, isRead := r.live[d.ID]; !isRead && r.inMissingParent(d.ID) {
			r.live[d.ID] = resource.Live{}
		}
	}
}

func (r *reading) isMissing(id resource.ID) bool {
	live, isRead := r.live[id]
	return isRead && live.Err == nil && !live.Exists
}

func (r *reading) inMissingParent(id resource.ID) bool {
	return slices.ContainsFunc(id.Ancestors(), r.isMissing)
}

// unreadParents lists the parents of declared, missing resources that have not been read yet.
func (r *reading) unreadParents() []resource.ID {
	var parents []resource.ID
	for id := range r.live {
		parent, hasParent := id.Parent()
		if _, isRead := r.live[parent]; hasParent && !isRead && r.declared[id] != nil && r.isMissing(id) && policy.KindOf(parent.Kind) != nil {
			parents = append(parents, parent)
		}
	}
	slices.SortFunc(parents, resource.ID.Compare)
	return slices.Compact(parents)
}
