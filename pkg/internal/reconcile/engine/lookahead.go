package engine

import (
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// readLedgerLookingAhead spends the wait for the ledger on lookAhead.
func (r *run) readLedgerLookingAhead(ctx context.Context) (*state.Ledger, error) {
	return r.readLedger(ctx, func() { r.background.Go(func() { r.lookAhead(ctx) }) })
}

// lookAhead begins the reads that a full check needs whatever the ledger says, while that is being read.
func (r *run) lookAhead(ctx context.Context) {
	source, err := r.loaded(ctx)
	if err != nil || source.Unusable {
		return
	}
	input := plan.Input{Source: r.Source, Ledger: state.NewLedger(), Options: r.Options}
	due := slices.DeleteFunc(source.On(r.connection.Name), func(d *resource.Declared) bool { return !r.takes(d) || !input.Selected(d) })
	inBulk := r.worthBulk(input, due)
	parents := map[resource.ID]*resource.Declared{}
	for _, d := range due {
		if d.ID.Kind == resource.Tenant || d.ID.Kind == resource.Namespace {
			parents[d.ID] = d
		}
	}
	mayExist := func(id resource.ID) bool {
		if parents[id] == nil {
			return true
		}
		exists, _ := policy.KindOf(id.Kind).Exists(ctx, policy.Target{Client: r.look, ID: id, Declared: parents[id]})
		return exists
	}
	each(r.admin.Workers(), inBulk.namespaces(), func(_ int, name string) {
		namespace := resource.ID{Kind: resource.Namespace, Name: name}
		if tenant, _ := namespace.Parent(); ctx.Err() == nil && mayExist(tenant) {
			r.background.Go(func() { mayExist(namespace) })
			r.bulk.Namespace(ctx, name, inBulk[name])
		}
	})
}
