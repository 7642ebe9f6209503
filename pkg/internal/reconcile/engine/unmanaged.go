package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/inventory"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

// findUnmanaged never fails a plan: what it cannot see, it says.
func (r *run) findUnmanaged(ctx context.Context, input plan.Input) *result.Unmanaged {
	if input.Ledger == nil {
		return &result.Unmanaged{Unread: []string{"the source cannot be read, so nothing was looked at"}}
	}
	if r.Source == "" {
		// The plan knew no claims, but other sources' count here.
		var err error
		if input.Ledger, err = r.ReadLedger(ctx); err != nil {
			return &result.Unmanaged{Unread: []string{"cannot tell what is claimed: " + err.Error()}}
		}
	}
	r.Progress("looking for what is unmanaged", 0, 0)
	scope := inventory.Scope{Roots: input.InventoryRoots(), SystemNamespace: r.connection.SystemNamespace, Concurrency: r.connection.Concurrency}
	narrowed := slices.ContainsFunc(input.Declared, func(d *resource.Declared) bool { return !input.Selected(d) })
	live, unread := inventory.Survey(ctx, r.look, scope, !narrowed)
	maps.DeleteFunc(live, func(id resource.ID, _ resource.Values) bool {
		return !r.Scope.Has(policy.KindOf(id.Kind).Manifest, id.Tenant())
	})
	return &result.Unmanaged{Resources: input.Unclaimed(r.result.Plan, live), Unread: unread}
}
