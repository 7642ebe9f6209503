package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// rebuildProbes is how many resources are looked for, to tell a new cluster from one that has only lost its system namespace.
const rebuildProbes = 20

// findLoss returns the entries that note a loss of records, if the ledger shows one that is not noted yet.
// Missing are those of pulsync's own topics that did not exist when the run began.
func (e *Engine) findLoss(ctx context.Context, ledger *state.Ledger, missing []resource.ID) ([]state.Entry, error) {
	predecessor := e.ledger.Predecessor(ledger)
	evidence, err := e.evidenceOfLoss(ctx, ledger, predecessor, missing)
	if err != nil {
		return nil, fmt.Errorf("tell a new ledger from a lost one: %w", err)
	}
	if evidence == "" {
		return nil, nil
	}
	now := time.Now().UTC()
	var entries []state.Entry
	if predecessor != nil {
		for _, suspension := range predecessor.Suspensions(now) {
			entries = append(entries, suspension.Entry())
		}
	}
	cluster := ledger.Cluster
	cluster.Loss, cluster.FirstSegment, cluster.Protected = &state.Loss{Noticed: now, Evidence: evidence}, 0, false
	return append(entries, cluster.Entry()), nil
}

// evidenceOfLoss costs nothing for a ledger that is whole. A first run stores the ledger's id before anything
// else, and before it sets a policy or publishes an event, so one that was killed leaves no such evidence.
func (e *Engine) evidenceOfLoss(ctx context.Context, ledger, predecessor *state.Ledger, missing []resource.ID) (string, error) {
	isNew := ledger.Cluster.ID == ""
	switch {
	case ledger.IsTruncated():
		return "its oldest messages are gone", nil
	case isNew && (ledger.Cluster.Writer != "" || len(ledger.Sources)+len(ledger.Records("")) > 0):
		return "its first record is gone", nil
	case isNew:
		if evidence, err := e.tracesOfRuns(ctx, missing); evidence != "" || err != nil {
			return evidence, err
		}
	}
	if predecessor == nil {
		return "", nil
	}
	if ledger.Cluster.Loss == nil {
		if rebuilt, err := e.isRebuilt(ctx, ledger, predecessor); !rebuilt {
			return "this process has read another in its place", err
		}
	}
	e.ledger.Forget(predecessor)
	return "", nil
}

// tracesOfRuns looks outside the ledger for what an earlier run has left. Events expire, and the topics' policies do not.
func (e *Engine) tracesOfRuns(ctx context.Context, missing []resource.ID) (string, error) {
	ledgerTopic, outcomes := policy.SystemTopics(e.connection.SystemNamespace)
	if !slices.Contains(missing, outcomes) {
		if hasEvents, err := e.hasEvents(ctx, outcomes); hasEvents || err != nil {
			return "it is empty, and the outcomes show earlier runs", err
		}
	} else if slices.Contains(missing, ledgerTopic) {
		return "", nil
	}
	protection := e.protection(ctx)
	for _, topic := range protection.Resources {
		if !slices.ContainsFunc(protection.Resources, (*result.Resource).IsQuiet) && slices.ContainsFunc(topic.Changes, func(c *plan.Change) bool { return c.Before.IsSet() }) {
			return "", foreignTopic(topic.ID, "policies")
		}
		if topic.IsQuiet() {
			return "it is empty, and " + topic.ID.Name + " has the policies that an earlier run set", nil
		}
		for _, err := range topic.Failures() {
			// The broker answers 405 where topic policies are switched off.
			if topic.Live.Err != nil || topic.Live.Exists && !adminapi.HasStatus(err, http.StatusMethodNotAllowed) {
				return "", err
			}
		}
	}
	return "", nil
}

// hasEvents reports whether the outcomes topic holds events. It fails if the topic begins with another program's message.
func (e *Engine) hasEvents(ctx context.Context, outcomes resource.ID) (bool, error) {
	reader, err := e.bus.Reader(ctx, pulsar.ReaderOptions{Topic: outcomes.Name, StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: 1})
	if err != nil {
		return false, err
	}
	defer reader.Close()
	last, err := bus.Last(ctx, reader)
	if last == nil {
		return false, err
	}
	if !reader.HasNext() {
		// Every message has expired, and the last one's id still shows that there were some.
		return true, nil
	}
	errIsEvent := errors.New("it is an event")
	err = bus.ReadTo(ctx, reader, last, func(message pulsar.Message) error {
		if _, err := outcome.Parse(message.Payload()); err != nil {
			return foreignTopic(outcomes, "messages")
		}
		return errIsEvent
	})
	if errors.Is(err, errIsEvent) {
		return true, nil
	}
	return false, err
}

// foreignTopic refuses a topic that only has the name of one of pulsync's own, since pulsync would overwrite its limits.
func foreignTopic(id resource.ID, what string) error {
	return MisconfiguredError{fmt.Errorf("%s has %s that are not pulsync's; set PULSYNC_SYSTEM_NAMESPACE to a namespace that has no such topic", id, what)}
}

// isRebuilt reports whether the resources that the predecessor owned have gone with it, so that nothing is left to protect.
func (e *Engine) isRebuilt(ctx context.Context, ledger, predecessor *state.Ledger) (bool, error) {
	owned := predecessor.Where("", func(record *state.Record) bool {
		// A system namespace is created again with its tenant.
		isOurs := record.Kind == resource.Tenant && record.Name == resource.ID{Name: e.connection.SystemNamespace}.Tenant()
		return record.Since != "" && record.Owns && !isOurs && policy.KindOf(record.Kind) != nil
	})
	slices.SortStableFunc(owned, func(a, b *state.Record) int { return inOrder(a.ID, b.ID) })
	for _, record := range owned[:min(len(owned), rebuildProbes)] {
		if slices.ContainsFunc(ledger.Others("", record.ID), func(r *state.Record) bool { return r.Since != "" }) {
			// Another process has had to create it again.
			continue
		}
		if exists, err := policy.KindOf(record.Kind).Exists(ctx, policy.Target{Client: e.admin, ID: record.ID}); exists || err != nil {
			return false, err
		}
	}
	return len(owned) > 0, nil
}

// checkLedger is the first thing that the lock's holder does. It notes a loss, and gives a new ledger its id.
func (a *apply) checkLedger(ctx context.Context, missing []resource.ID) error {
	entries, err := a.findLoss(ctx, a.contents, missing)
	if err != nil {
		return err
	}
	if err := a.lock.AppendLater(entries...); err != nil {
		return err
	}
	if cluster := a.contents.Cluster; cluster.ID == "" {
		cluster.ID = a.result.Run.ID
		if err := a.lock.Append(ctx, cluster.Entry()); err != nil {
			return err
		}
	}
	if err := a.lock.Flush(ctx); err != nil {
		return err
	}
	if cluster := a.contents.Cluster; cluster.FirstSegment == 0 && a.contents.Oldest != 0 {
		cluster.FirstSegment = a.contents.Oldest
		return a.lock.AppendLater(cluster.Entry())
	}
	return nil
}

// noteLoss warns of a lost ledger, and gives the reason why every write then needs approval.
func (r *run) noteLoss(ledger *state.Ledger) (reason string) {
	if r.result.Lost = ledger.Lost(); r.result.Lost == nil {
		return ""
	}
	r.warn(r.result.Lost.String())
	return "the ledger was lost, and with it any suspension (`pulsync state recover` ends this wait)"
}
