package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// announceUnfinished tells of the writes that an earlier run made and did not get to announce.
func (a *apply) announceUnfinished(ctx context.Context) error {
	events, changed := a.settle(a.stop, a.contents)
	if err := a.announce(ctx, events); err != nil {
		return err
	}
	return a.lock.Append(ctx, entriesOf(changed)...)
}

// settleInto is settle for a ledger that is the run's own copy, which it changes.
func (r *run) settleInto(ctx context.Context, ledger *state.Ledger) ledgerEdit {
	if r.Source == "" {
		return ledgerEdit{}
	}
	events, changed := r.settle(ctx, ledger)
	for _, record := range changed {
		ledger.Put(record)
	}
	return ledgerEdit{events: events, stages: [][]state.Entry{entriesOf(changed)}}
}

func entriesOf(records []*state.Record) []state.Entry {
	entries := make([]state.Entry, len(records))
	for i, record := range records {
		entries[i] = record.Entry()
	}
	return entries
}

// settle finds out what became of the source's unfinished intents. It returns the events
// of those that took effect, and the records that change. One that cannot be judged stays.
func (r *run) settle(ctx context.Context, ledger *state.Ledger) (events []outcome.Event, changed []*state.Record) {
	records := ledger.Where(r.Source, func(record *state.Record) bool { return len(record.Pending) > 0 && policy.KindOf(record.Kind) != nil })
	live := make([]resource.Live, len(records))
	r.unwritten = map[resource.ID]bool{}
	// foreign are the resources that were to be created, and that someone else has created.
	foreign := make([]bool, len(records))
	each(r.admin.Workers(), records, func(i int, record *state.Record) {
		live[i], foreign[i] = r.observePending(ctx, record, ledger.Others(r.Source, record.ID))
	})
	for i, record := range records {
		created := live[i].Exists && record.Pending[0].Action == state.Create && !foreign[i]
		next := record.Clone()
		next.Pending = nil
		for _, intent := range record.Pending {
			switch landed, known := tookEffect(policy.KindOf(record.Kind), intent, live[i], created); {
			case !known:
				next.Pending = append(next.Pending, intent)
			case landed && !foreign[i]:
				next.Complete(intent)
				events = append(events, r.eventOf(record.ID, intent))
			default:
				r.unwritten[record.ID] = true
			}
		}
		if !next.Same(record) {
			changed = append(changed, next)
		}
	}
	return events, changed
}

// observePending reads what a record's intents are about. Foreign means that the resource exists, and not by the creation that they begin with.
func (r *run) observePending(ctx context.Context, record *state.Record, others []*state.Record) (live resource.Live, foreign bool) {
	kind, target := policy.KindOf(record.Kind), policy.Target{Client: r.look, ID: record.ID, Intended: resource.Values{}}
	var policies []*policy.Policy
	for _, intent := range record.Pending {
		target.Recorded = append(target.Recorded, intent.Key)
		target.Intended[intent.Key] = resource.Value{JSON: intent.After}
		if p := kind.Policy(intent.Key); p != nil {
			policies = append(policies, p)
		}
	}
	live = kind.Observe(ctx, target, policies)
	if !live.Exists || record.Pending[0].Action != state.Create {
		return live, false
	}
	if slices.ContainsFunc(others, func(other *state.Record) bool { return other.Owns }) {
		return live, true
	}
	ours, err := kind.IsAsCreated(ctx, target, target.Intended, live)
	live.Err = cmp.Or(live.Err, err)
	return live, !ours
}

func tookEffect(kind *policy.Kind, intent state.Intent, live resource.Live, created bool) (landed, known bool) {
	p, holds := kind.Policy(intent.Key), live.Get(intent.Key)
	switch {
	case live.Err != nil:
		return false, false
	case intent.Key == "":
		return live.Exists == (intent.Action == state.Create), true
	case p == nil:
		return false, false
	case p.CreateOnly || p.WriteOnly:
		// Unless it went with the creation, it is simply written again.
		return created, true
	case holds.Err != nil:
		return false, false
	}
	// The ledger holds no secret, so a change of one shows only in the digest.
	return p.Satisfied(kind.Redact(intent.Key, resource.Value{JSON: intent.After}), kind.Redact(intent.Key, holds)) && holds.Digest() != intent.Was, true
}
