package observe

import (
	"context"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Prefetch starts the bulk reads that a full check needs whatever the ledger says. A run calls it while it waits for the ledger.
func (o *Observer) Prefetch(ctx context.Context, declared []*resource.Declared) {
	estimate := o.estimateBulk(plan.Input{Ledger: state.NewLedger()}, declared)
	parents := map[resource.ID]*resource.Declared{}
	for _, d := range declared {
		if d.ID.Kind == resource.Tenant || d.ID.Kind == resource.Namespace {
			parents[d.ID] = d
		}
	}
	mayExist := func(id resource.ID) bool {
		if parents[id] == nil {
			return true
		}
		exists, _ := policy.KindOf(id.Kind).Exists(ctx, policy.Target{Client: o.Cache, ID: id, Declared: parents[id]})
		return exists
	}
	var namespaceReads sync.WaitGroup
	defer namespaceReads.Wait()
	parallel.Each(o.Workers(), estimate.Namespaces(), func(_ int, name string) {
		namespace := resource.ID{Kind: resource.Namespace, Name: name}
		if tenant, _ := namespace.Parent(); ctx.Err() == nil && mayExist(tenant) {
			namespaceReads.Go(func() { mayExist(namespace) })
			o.Bulk.Namespace(ctx, name, estimate[name])
		}
	})
}
