package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// errNoLedger means that there is nothing to edit.
var errNoLedger = errors.New("pulsync's own topics are missing; check PULSYNC_SYSTEM_NAMESPACE, or apply a source first")

// ledgerEdit is a change to the ledger alone.
type ledgerEdit struct {
	// events are published first, so a kill can repeat them but not lose them.
	events []outcome.Event
	// stages are stored in order, each acknowledged before the next is sent.
	stages [][]state.Entry
}

// editLedger takes the lock and stores what decide makes of the ledger. Decide sees the request's source
// with its unfinished intents settled. If it fails, nothing is changed. It sends no admin write, except to restore pulsync's own topics.
func (e *Engine) editLedger(ctx context.Context, request Request, decide func(*run, *state.Ledger) (ledgerEdit, error)) error {
	missing, err := e.missingTopics(ctx)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		if err := e.replaceLostTopics(ctx); err != nil {
			return err
		}
	}
	defer e.bus.Use()()
	r := e.newRun(request)
	a, err := r.takeLock(ctx, func() {})
	if err != nil {
		return err
	}
	defer a.release()
	if err := a.checkLedger(ctx, missing); err != nil {
		return err
	}
	if err := a.awaitPredecessor(ctx); err != nil {
		return err
	}
	if !a.contents.Cluster.Protected {
		// A suspension must not be left in a topic that the broker may empty.
		if err := a.protect(ctx)(); err != nil {
			return err
		}
	}

	ledger := a.contents.Clone()
	overdue := r.settleInto(ctx, ledger)
	edit, err := decide(r, ledger)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	work, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestGrace)
	defer cancel()
	if events := append(overdue.events, edit.events...); len(events) > 0 {
		if err := a.publisher.publish(work, events); err != nil {
			return fmt.Errorf("publish outcomes: %w", err)
		}
	}
	for _, entries := range append(overdue.stages, edit.stages...) {
		if err := a.lock.Append(work, entries...); err != nil {
			return fmt.Errorf("the ledger may hold only part of the change, so run the command again: %w", cmp.Or(errors.Unwrap(err), err))
		}
	}
	return nil
}

// replaceLostTopics creates pulsync's own topics, but only on a cluster that has had them.
func (e *Engine) replaceLostTopics(ctx context.Context) error {
	ledger, err := e.ReadLedger(ctx)
	if err != nil {
		return err
	}
	if ledger.Lost() == nil && ledger.Cluster.ID == "" {
		return errNoLedger
	}
	_, err = e.createSystem(ctx)
	return err
}
