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
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
)

// findUnmanaged lists what is live and claimed by no source. It never fails the plan, but lists what it could not read.
func (r *run) findUnmanaged(ctx context.Context, input plan.Input) *result.Unmanaged {
	if input.Ledger == nil {
		return &result.Unmanaged{Unread: []string{"the source cannot be read, so nothing was looked at"}}
	}
	if r.request.Source == "" {
		// The plan knew no claims, but other sources' count here.
		var err error
		if input.Ledger, err = store.Read(ctx, r.client); err != nil {
			return &result.Unmanaged{Unread: []string{"cannot tell what is claimed: " + err.Error()}}
		}
	}
	r.request.Progress("looking for what is unmanaged", 0, 0)
	scope := inventory.Scope{Roots: input.InventoryRoots(), SystemNamespace: r.client.SystemNamespace, Concurrency: r.client.Concurrency}
	narrowed := slices.ContainsFunc(input.Declared, func(d *resource.Declared) bool { return !input.Selected(d) })
	live, unread := inventory.Survey(ctx, r.observer.Cache, scope, !narrowed)
	maps.DeleteFunc(live, func(id resource.ID, _ resource.Values) bool {
		return !r.request.Scope.Has(policy.KindOf(id.Kind).Manifest, id.Tenant())
	})
	return &result.Unmanaged{Resources: input.Unclaimed(r.result.Plan, live), Unread: unread}
}
