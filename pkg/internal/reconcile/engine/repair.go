package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

const forgotten = "its claims were dropped with `pulsync state forget`"

// errClaimsChanged means that the repair that a person confirmed no longer holds.
var errClaimsChanged = errors.New("the claims changed since they were shown, so nothing was written; run it again")

// PlanRepair says what Repair would do. It takes no lock and writes nothing.
func (e *Engine) PlanRepair(ctx context.Context, repair state.Repair) ([]state.Step, error) {
	ledger, err := e.ReadLedger(ctx)
	if err != nil {
		return nil, err
	}
	e.newRun(Request{Source: repair.Source}).settleInto(ctx, ledger)
	return repair.Steps(ledger)
}

// Repair forgets or moves claims. If confirmed is not nil, it does those steps or none.
func (e *Engine) Repair(ctx context.Context, repair state.Repair, confirmed []state.Step, lockWait time.Duration) (steps []state.Step, err error) {
	request := Request{Source: repair.Source, Trigger: "cli", LockWait: lockWait}
	err = e.editLedger(ctx, request, func(r *run, ledger *state.Ledger) (ledgerEdit, error) {
		var err error
		if steps, err = repair.Steps(ledger); err != nil {
			return ledgerEdit{}, err
		}
		if confirmed != nil && !slices.EqualFunc(confirmed, steps, sameStep) {
			return ledgerEdit{}, errClaimsChanged
		}
		if repair.To != "" {
			return r.editOf(steps, ""), nil
		}
		return r.editOf(steps, forgotten), nil
	})
	return steps, err
}

func sameStep(a, b state.Step) bool {
	return a.From.ID == b.From.ID && a.From.Owns == b.From.Owns && slices.Equal(a.Keys, b.Keys)
}

// editOf stores the new claims before it drops the old, so a kill in between leaves them shared rather than lost.
// Reason goes into the event for each resource that a source lets go of. Without one there are no events.
func (r *run) editOf(steps []state.Step, reason string) ledgerEdit {
	var events []outcome.Event
	var given, taken []state.Entry
	renewed := func(record *state.Record) state.Entry {
		record.Nonce = resource.Digest(uuid.NewString())
		return record.Entry()
	}
	for _, step := range steps {
		if step.Given != nil {
			given = append(given, renewed(step.Given))
		}
		if step.Left != nil {
			taken = append(taken, renewed(step.Left))
		}
		if step.Left != nil || step.From == nil {
			continue
		}
		taken = append(taken, step.From.Tombstone())
		if reason != "" && step.From.Holds() {
			event := r.event(outcome.ResourceReleased, step.From.ID, policy.Edit{})
			nonce := cmp.Or(step.From.Nonce, uuid.NewString())
			event.ID, event.Change.Source, event.Change.Reason = uuid.NewSHA1(uuid.Nil, []byte(nonce+reason)).String(), step.From.Source, reason
			events = append(events, event)
		}
	}
	return ledgerEdit{events: events, stages: [][]state.Entry{given, taken}}
}
