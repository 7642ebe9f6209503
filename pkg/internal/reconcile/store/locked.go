package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/outcomes"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/observe"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/write"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Locked gives the run that holds the lock access to the ledger and the outcomes topic.
type Locked struct {
	*ledger.Lock
	// NeedsSummary means that the run has found something new, so it must end with a summary event. Announce sets it.
	NeedsSummary bool
	Publisher    *outcomes.Publisher

	client *broker.Client
	log    *slog.Logger
	runID  string
	// writer is nil until NewWriter is called.
	writer *write.Writer
	// sharing is nil if the run has the lock to itself. See Share.
	sharing *sharing
}

// Lock takes the lock for a run. It calls onLocked before it reads the ledger. Call Prepare next, and Release at the end.
func Lock(ctx context.Context, client *broker.Client, run *result.Run, wait time.Duration, onLocked func()) (*Locked, error) {
	lock, err := client.Lock(ctx, run.Source, run.ID, deadline.LockWait(ctx, wait), onLocked)
	if err != nil {
		return nil, err
	}
	return newLocked(client, lock, &outcomes.Publisher{Client: client, Lock: lock, RunID: run.ID}, run), nil
}

func newLocked(client *broker.Client, lock *ledger.Lock, publisher *outcomes.Publisher, run *result.Run) *Locked {
	return &Locked{Lock: lock, Publisher: publisher, client: client, log: client.Log.With("source", run.Source, "run", run.ID), runID: run.ID}
}

// Prepare checks the ledger, announces the suspensions that an earlier command did not get to, and waits for the last writes of a run that did not finish.
// Add nothing to the ledger before this, or a new one would look as if it had lost its first record.
// missing lists the system topics that did not exist when the run began.
func (l *Locked) Prepare(stop, work context.Context, missing []resource.ID) error {
	if err := l.checkLedger(work, missing); err != nil {
		return err
	}
	l.AnnounceSuspensions(stop)
	if l.Contents.Cluster.Writer == "" {
		return nil
	}
	l.log.Info("an earlier run did not finish; waiting for its writes to land", "earlier", l.Contents.Cluster.Writer)
	return retry.Sleep(stop, ledger.HandoverDelay)
}

// checkLedger records a loss, gives a new ledger its id and the cluster's name, and records the first segment, by which later runs notice a truncation.
func (l *Locked) checkLedger(ctx context.Context, missing []resource.ID) error {
	loss, err := findLoss(ctx, l.client, l.Contents, missing)
	if err != nil {
		return err
	}
	if err := l.AppendLater(loss...); err != nil {
		return err
	}
	named := l.Contents.Cluster
	if named.ID, named.Name = cmp.Or(named.ID, l.runID), l.client.PulsarName(ctx, named.Name); named != l.Contents.Cluster {
		if err := l.AppendLater(named.Entry()); err != nil {
			return err
		}
	}
	if err := l.Flush(ctx); err != nil {
		return err
	}
	if cluster := l.Contents.Cluster; cluster.FirstSegment == 0 && l.Contents.Oldest != 0 {
		cluster.FirstSegment = l.Contents.Oldest
		return l.AppendLater(cluster.Entry())
	}
	return nil
}

// NewWriter returns a writer whose admin writes stop when the lock is lost.
func (l *Locked) NewWriter(observer *observe.Observer) *write.Writer {
	l.writer = newWriter(l.client, l.client.Admin.Fenced(l.Confirm), observer)
	l.writer.LimitChangedAt = l.Contents.Cluster.LimitChangedAt
	if l.Contents.Cluster.Writer != "" {
		// An earlier run did not finish, so it has not recorded whether it changed a limit.
		l.writer.LimitChangedAt = time.Now()
	}
	return l.writer
}

func newWriter(client *broker.Client, admin adminapi.Client, observer *observe.Observer) *write.Writer {
	w := &write.Writer{
		Staleness: client.Staleness, Records: observer.Bulk, Client: admin, Workers: observer.Workers,
		ErasesQuickWrites: func(ctx context.Context) bool { return client.ErasesQuickWrites(ctx, observer.Cache) },
	}
	// If a bulk read-back fails, the single reads must still fit into the grace period of a stopped run. Under a rate limit they would not.
	if client.RequestsPerSecond <= 0 {
		w.Bulk = observer.Bulk
	}
	return w
}

// Announce publishes events.
func (l *Locked) Announce(ctx context.Context, events ...outcome.Event) error {
	if len(events) == 0 {
		return nil
	}
	l.NeedsSummary = true
	if err := l.await(ctx, &need{events: events}); err != nil {
		return fmt.Errorf("publish outcomes, which the next run will do: %w", err)
	}
	for _, event := range events {
		switch change := event.Change; event.Type {
		case outcome.PolicyDrifted:
			l.log.Info("changed outside pulsync", "resource", change.Kind+" "+change.Resource, "policy", change.Policy, "from", change.Drift.From, "to", change.Drift.To)
		case outcome.ResourceDrifted:
			l.log.Info("deleted outside pulsync", "resource", change.Kind+" "+change.Resource)
		default:
		}
	}
	return nil
}

// AnnounceSuspensions publishes the events of the suspensions and resumptions that are stored and not yet announced.
// A failure is only logged, because an outcomes topic that is down must keep nobody from suspending, nor a run from repairing it.
func (l *Locked) AnnounceSuspensions(ctx context.Context) {
	edit := journal.Suspensions(l.Contents, l.client.Name)
	if edit.IsEmpty() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, deadline.Grace)
	defer cancel()
	err := l.Publisher.Publish(ctx, edit.Events)
	if err == nil {
		err = l.Commit(ctx, journal.Edit{Stages: edit.Stages})
	}
	if err != nil {
		l.log.Warn("a suspension or resumption is in force, but its event may not be published until the next run", "error", err)
	}
}

// Commit publishes an edit's events, and then stores its entries.
func (l *Locked) Commit(ctx context.Context, edit journal.Edit) error {
	if err := l.Announce(ctx, edit.Events...); err != nil {
		return err
	}
	for _, entries := range edit.Stages {
		if err := l.Append(ctx, entries...); err != nil {
			return err
		}
	}
	return nil
}

// EndRun stores the source's record, and that the run will send no more writes. hasRemoved means that it removed
// a policy or deleted a resource. Now and then EndRun also packs and compacts the ledger, unless stop has ended.
func (l *Locked) EndRun(stop, work context.Context, source state.Source, hasRemoved bool) error {
	othersHaveFinished, err := l.awaitOthers(work)
	if err != nil {
		return err
	}
	entries := []state.Entry{source.Entry()}
	cluster, shouldPack, shouldCompact := l.Contents.Cluster, false, false
	if hasRemoved {
		cluster.RemovedAt = time.Now().UTC()
	}
	if l.writer != nil && l.writer.LimitChangedAt.After(cluster.LimitChangedAt) {
		cluster.LimitChangedAt = l.writer.LimitChangedAt.UTC()
	}
	if cluster.Writer != "" && othersHaveFinished {
		cluster.Writer, cluster.RunsSincePack = "", cluster.RunsSincePack+1
		if shouldPack = cluster.RunsSincePack >= ledger.RunsBetweenPacks && stop.Err() == nil; shouldPack {
			cluster.RunsSincePack = 0
		}
		shouldCompact = cluster.RunsSincePack%ledger.RunsBetweenCompactions == 0 && stop.Err() == nil
	}
	if cluster != l.Contents.Cluster {
		entries = append(entries, cluster.Entry())
	}
	if err := l.Append(work, entries...); err != nil || !shouldCompact {
		return err
	}
	if shouldPack {
		err = l.Pack(stop)
	}
	if err := errors.Join(err, l.startCompaction(stop)); err != nil {
		l.log.Info("the ledger was not packed or compacted, which costs only time", "error", err)
	}
	return nil
}

// startCompaction asks the broker to compact the ledger now. By itself it looks only once a minute, and until then a cold run reads every message.
func (l *Locked) startCompaction(ctx context.Context) error {
	_, err := l.client.Admin.Do(failover.Without(ctx), adminapi.Request{Method: http.MethodPut, Path: "/admin/v2/persistent/" + l.client.LedgerTopic.Path() + "/compaction"})
	return err
}

// Release gives the lock up, and closes the publisher.
func (l *Locked) Release() {
	var closing sync.WaitGroup
	closing.Go(l.Publisher.Close)
	l.Lock.Release()
	closing.Wait()
}
