package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
)

// Unfinished reads the resources for which an earlier run of the source recorded intents, and not their completion. A run without a source has none.
func (o *Observer) Unfinished(ctx context.Context, ledger *state.Ledger, source string) []journal.Unfinished {
	if source == "" {
		return nil
	}
	records := ledger.Where(source, func(record *state.Record) bool { return len(record.Pending) > 0 && policy.KindOf(record.Kind) != nil })
	return parallel.Map(o.Workers(), records, func(record *state.Record) journal.Unfinished {
		kind, target := policy.KindOf(record.Kind), o.target(record.ID)
		target.Intended = resource.Values{}
		var policies []*policy.Policy
		for _, intent := range record.Pending {
			target.Recorded = append(target.Recorded, intent.Key)
			target.Intended[intent.Key] = resource.Value{JSON: intent.After}
			if p := kind.Policy(intent.Key); p != nil {
				policies = append(policies, p)
			}
		}
		found := journal.Unfinished{Record: record, Live: kind.Observe(ctx, target, policies)}
		switch {
		case !found.Live.Exists || record.Pending[0].Action != state.Create:
		case slices.ContainsFunc(ledger.Others(source, record.ID), func(other *state.Record) bool { return other.Owns }):
			found.CreatedByAnother = true
		default:
			matches, err := kind.IsAsCreated(ctx, target, target.Intended, found.Live)
			found.CreatedByAnother, found.Live.Err = !matches, cmp.Or(found.Live.Err, err)
		}
		return found
	})
}
