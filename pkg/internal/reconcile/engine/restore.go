package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

var errNotLost = errors.New("the ledger is not lost, so there is nothing to recover")

// PlanRecovery says what Recover would do. It takes no lock and writes nothing.
func (e *Engine) PlanRecovery(ctx context.Context) (*result.Recovery, error) {
	ledger, err := e.ReadLedger(ctx)
	if err != nil {
		return nil, err
	}
	recovery, _, err := e.recovery(ctx, ledger)
	return recovery, err
}

// Recover gives each source back what the outcomes say that it created and set, and lets unattended writes go on.
func (e *Engine) Recover(ctx context.Context, by string, lockWait time.Duration) (recovery *result.Recovery, err error) {
	err = e.editLedger(ctx, Request{Trigger: "cli", LockWait: lockWait}, func(_ *run, ledger *state.Ledger) (ledgerEdit, error) {
		var err error
		var changed []*state.Record
		if recovery, changed, err = e.recovery(ctx, ledger); err != nil {
			return ledgerEdit{}, err
		}
		cluster, loss := ledger.Cluster, *recovery.Loss
		cluster.Loss, loss.RecoveredBy = &loss, by
		return ledgerEdit{stages: [][]state.Entry{entriesOf(changed), {cluster.Entry()}}}, nil
	})
	return recovery, err
}

func (e *Engine) recovery(ctx context.Context, ledger *state.Ledger) (*result.Recovery, []*state.Record, error) {
	if ledger.Lost() == nil {
		return nil, nil, errNotLost
	}
	var deeds []state.Deed
	err := e.Events(ctx, true, false, func(payload []byte) error {
		// A message that is no event of this release says nothing about claims.
		if event, err := outcome.Parse(payload); err == nil {
			deeds = append(deeds, deedsOf(event)...)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	recovery, changed := &result.Recovery{Loss: ledger.Lost(), Suspensions: ledger.Suspensions(time.Now())}, ledger.Restore(deeds)
	for _, record := range changed {
		if record.Owns && !ledger.RecordOrEmpty(record.Source, record.ID).Owns {
			recovery.Owned = append(recovery.Owned, record)
		}
	}
	return recovery, changed, nil
}

// deedsOf returns what an event says about ownership or a claim, if anything.
func deedsOf(event outcome.Event) []state.Deed {
	var deed state.Deed
	for action, eventType := range eventTypes {
		if eventType == event.Type {
			deed.Action = action
		}
	}
	if deed.Action == "" {
		return nil
	}
	change := event.Change
	deed.Source, deed.Run, deed.Key = change.Source, change.RunID, resource.Key(change.Policy)
	deed.ID = resource.ID{Kind: resource.Kind(change.Kind), Name: change.Resource}
	switch deed.ID.Kind {
	case resource.Subscription:
		deed.ID.Name, deed.ID.Part, _ = strings.Cut(deed.ID.Name, "#")
	case resource.Permission:
		deed.ID.Part = change.Policy
	}
	if deed.Action == state.Set {
		// A value that the event has redacted or left out gives a digest that equals no declared one, which still protects it.
		deed.Claim = resource.Digest("unknown")
		if change.After != nil && len(change.After.Value) > 0 {
			deed.Claim = resource.Value{JSON: string(change.After.Value)}.Digest()
		}
	}
	// Any other reason leaves it empty.
	_, _ = fmt.Sscanf(change.Reason, movedTo, &deed.To)
	return []state.Deed{deed}
}
