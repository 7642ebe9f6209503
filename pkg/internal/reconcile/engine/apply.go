package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/write"
)

// batchSize is how many resources share one send of intents and one of completions. The workers are idle between two batches,
// but a larger one takes more memory, delays its events, and leaves more to check after a kill.
const batchSize = 512

// A run that takes turns has smaller batches. After writing for turnTime, it stops at the end of a batch if another run waits.
const (
	turnBatchSize = 32
	turnTime      = time.Second
)

// ErrPlanChanged means that the plan that a person confirmed no longer holds for one cluster. A job's other clusters go ahead.
var ErrPlanChanged = errors.New("the cluster or the files changed since the plan was shown, so nothing was written to this cluster; run it again")

// Apply makes the cluster match the source. When ctx ends, it still finishes and announces the writes that it has begun.
func Apply(ctx context.Context, client *broker.Client, request Request) *result.Run {
	return applyToTheEnd(ctx, client, request, sweepFindings{})
}

// apply lists the steps of an apply. Found is empty unless a sweep has called for it.
//
// It has two contexts. When stop ends, no further write is begun. Work lasts a little longer, to finish and announce those under way.
func (r *run) apply(ctx context.Context, found sweepFindings) error {
	stop, work, cancel := deadline.Split(ctx)
	defer cancel()
	// The grace period is for announcing what was written, so no outage is waited for in it.
	defer context.AfterFunc(stop, failover.Of(ctx).End)()
	r.loadSource = r.loadOnce(stop, r.request.Load)
	var ahead *readAhead
	isPush := r.request.SkipUnchanged && found.inResources == nil
	if isPush && r.request.Waiters != nil {
		known, done := r.client.Ledger.LastKnown()
		defer done()
		ahead = r.startReadAhead(stop, known)
	}

	// 1. Create the system topics if they are missing.
	created, err := r.client.CreateSystemTopics(stop)
	if err != nil {
		return err
	}
	if len(created.Topics) == 0 && ahead.endsWithoutLock(stop) {
		return nil
	}
	ahead.readChanged(stop)

	// 2. Take the lock and read the ledger. The source is loaded meanwhile, and never before, so no run applies an older commit than the last.
	// While a push waits, the holder of the lock may apply it. Runs with deadlines do not share the lock, because one's end would stop the others.
	mayShare := isPush && len(created.Topics) == 0 && !deadline.Applies(ctx)
	locked, err := r.lock(stop, work, mayShare && ahead == nil)
	if locked == nil {
		return err
	}
	defer locked.Release()
	ahead.keepIfValid(locked)
	if err := r.checkFollows(locked.Contents); err != nil {
		return err
	}
	if err := locked.Prepare(stop, work, created.Topics); err != nil {
		return err
	}
	if mayShare {
		if companions := r.takeCompanions(locked.Contents); len(companions) > 0 {
			return r.applyTogether(stop, work, locked, companions)
		}
	}
	return r.applyAndFinish(stop, work, locked, created, found)
}

func (r *run) applyAndFinish(stop, work context.Context, locked *store.Locked, created broker.Created, found sweepFindings) error {
	// Steps 3 to 8. Their error is published in the summary event, unless the lock was lost.
	coverage, err := r.applyLocked(stop, work, locked, created, found)
	r.result.Records = locked.Contents.Records(r.request.Source)
	if lost := locked.LostError(); lost != nil {
		return lost
	}

	// 9. Publish the summary, and record that the run has ended.
	return errors.Join(err, r.finish(stop, work, locked, coverage, err))
}

func (r *run) applyLocked(stop, work context.Context, locked *store.Locked, created broker.Created, found sweepFindings) (coverage journal.Coverage, err error) {
	j, writer := journal.Journal{Run: r.result, Ledger: locked.Contents}, locked.NewWriter(r.observer)
	coverage = r.request.coverage()

	// 3. Set the policies that keep the system topics' messages. A push leaves the check of these to sweeps.
	if len(created.Topics) > 0 || !j.Ledger.Cluster.Protected || !r.request.SkipUnchanged || found.inSystemTopics {
		wait := locked.StartProtecting(stop, work, writer, r.result)
		if created.Namespace {
			// The new namespace's own policies protect both topics, so the run need not wait.
			defer func() { err = errors.Join(err, wait()) }()
		} else if err := wait(); err != nil {
			return coverage, err
		}
	}

	// 4. Inherit the claims of the source's earlier name. Announce the writes that an earlier run did not get to announce, or that have landed since.
	notWritten, err := r.catchUp(stop, j.Ledger, func(edit journal.Edit) error { return locked.Commit(work, edit) })
	if err != nil {
		return coverage, err
	}

	// 5. Observe the cluster, and make the plan.
	var planned planning
	if abandoned := locked.InParallel(func() { planned, err = r.plan(stop, j.Ledger, found, notWritten) }); abandoned != nil {
		return coverage, abandoned
	}
	if coverage = planned.coverage; err != nil {
		return coverage, err
	}
	if confirmed := r.request.Confirmed; confirmed != "" && confirmed != r.result.Fingerprint() {
		r.result.SetPlan(&plan.Plan{})
		r.result.Adopted, r.result.Notes = nil, nil
		return coverage, ErrPlanChanged
	}

	// 6. Record what the plan depends on: the source's place, the claims that move between sources, a promotion and an approval.
	before, source := j.Ledger.Sources[r.request.Source], coverage.Place.BeforeWriting(j.Ledger, r.request.Source)
	if source.OtherPlace != before.OtherPlace || before.Place == nil && source.Place != nil {
		err = locked.AppendLater(source.Entry())
	}
	if err = errors.Join(err, locked.Commit(work, j.Transfer(planned.transfers, fmt.Sprintf(plan.MovedTo, r.request.Source)))); err != nil {
		r.result.Abandon(r.result.Resources)
		return coverage, err
	}

	if err := r.recordPromotion(work, locked); err != nil {
		r.result.Abandon(r.result.Resources)
		return coverage, err
	}

	if err := locked.Commit(work, r.beginApproval(j)); err != nil {
		r.result.Abandon(r.result.Resources)
		return coverage, err
	}

	// 7. Write the plan, a batch at a time.
	if err := r.writePlan(stop, work, locked, writer, coverage.Place.IsElsewhere); err != nil {
		return coverage, err
	}

	// 8. Read whether the instances of functions and connectors run, and announce what is new.
	return coverage, r.recordHealth(stop, work, locked, found.health)
}

// writePlan works through the plan in its order, and notes in the result where it stopped.
func (r *run) writePlan(stop, work context.Context, locked *store.Locked, writer *write.Writer, isElsewhere bool) error {
	var done atomic.Int64
	rest, total := r.result.Resources, 0
	for _, resource := range rest {
		if resource.Writes() {
			total++
		}
	}
	if total > 0 {
		locked.Publisher.Open(work)
	}
	r.request.Progress("writing", 0, total)
	batch := write.Batch{Block: r.result.Blocker(), OnWritten: func() { r.request.Progress("writing", int(done.Add(1)), total) }}
	// An approval is for exact steps, so the rest of an approved plan would need another.
	takesTurns, size, began := r.request.TakesTurns && (r.result.Plan.Approval == nil || !r.result.Plan.Approval.Given), batchSize, time.Now()
	if takesTurns {
		size = turnBatchSize
	}
	for len(rest) > 0 && stop.Err() == nil && (!takesTurns || time.Since(began) < turnTime || !locked.IsAwaited()) {
		batch.Resources = parallel.FirstGroup(rest, max(size, leadingGivers(rest)), batchGroup)
		rest = rest[len(batch.Resources):]
		if err := r.writeBatch(stop, work, locked, writer, batch, isElsewhere); err != nil {
			r.result.Abandon(rest)
			return err
		}
	}
	r.result.Abandon(rest)
	for _, resource := range r.result.Resources {
		if resource.IsNotReached() {
			r.result.ResumeNoLaterThan(&resource.ID)
		}
	}
	return deadline.Err(stop)
}

// leadingGivers counts the resources at the start of a plan that give names to others. They share a batch, because they may swap names.
func leadingGivers(resources []*result.Resource) (count int) {
	for count < len(resources) && resources[count].Plan.Gives {
		count++
	}
	return count
}

// batchGroup is the same for resources that may share a batch. All phases up to the grants do, which saves round trips.
// The later phases deploy code or delete, and the events of what is already done should not wait for that.
func batchGroup(r *result.Resource) int { return max(r.Plan.Phase(), lastSharedStage()) }

func lastSharedStage() int {
	attached := policy.AttachedKinds()
	return policy.Stage(attached[len(attached)-1].Name)
}

// writeBatch takes the four steps that package journal explains.
func (r *run) writeBatch(stop, work context.Context, locked *store.Locked, writer *write.Writer, batch write.Batch, isElsewhere bool) error {
	j := journal.Journal{Run: r.result, Ledger: locked.Contents}
	for _, resource := range batch.Resources {
		batch.Block(resource)
	}
	intents, entries := j.Intents(batch.Resources)
	if err := locked.Append(work, entries...); err != nil {
		r.result.Abandon(batch.Resources)
		return err
	}

	if err := cmp.Or(locked.InParallel(func() { writer.WriteBatch(stop, work, batch) }), locked.LostError()); err != nil {
		return err
	}

	completion := j.Complete(batch.Resources, intents, isElsewhere)
	locked.NeedsSummary = locked.NeedsSummary || completion.HasNewNotice
	if err := locked.Announce(work, completion.Events...); err != nil {
		return err
	}
	return locked.AppendLater(completion.Entries...)
}

// finish publishes the summary if the run did or found anything new, and stores the source's record.
func (r *run) finish(stop, work context.Context, locked *store.Locked, coverage journal.Coverage, runErr error) error {
	if err := locked.Flush(work); err != nil {
		return err
	}
	j := journal.Journal{Run: r.result, Ledger: locked.Contents}
	if warning := j.LateWriteWarning(); warning != "" {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
	summary, before := j.Summary(runErr), j.Ledger.Sources[r.request.Source]
	source := before
	if !errors.Is(runErr, ErrPlanChanged) {
		source = j.SourceRecord(summary.Run, coverage)
	}
	source.Name, source.LastRun = r.request.Source, &r.result.Run
	summary.Run.Recovered = before.IsFailing() && !source.IsFailing()

	if entries := r.endApproval(j.Ledger, coverage, runErr); len(entries) > 0 {
		if err := locked.AppendLater(entries...); err != nil {
			return err
		}
	}

	needsSummary := locked.NeedsSummary || source.Announced != before.Announced
	r.result.HasNews = needsSummary || source.Revision != before.Revision || slices.ContainsFunc(r.result.Health, result.Health.IsNew)
	if needsSummary {
		if err := locked.Announce(work, summary); err != nil {
			return err
		}
	}
	counts := r.result.Counts()
	return locked.EndRun(stop, work, source, counts.Removed+counts.Deleted > 0)
}
