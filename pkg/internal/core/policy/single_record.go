package policy

import (
	"context"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// clusterKinds are those that belong to no tenant.
func clusterKinds() []*Kind {
	return []*Kind{clusterKind(), isolationKind(), resourceGroupKind()}
}

// asOneRecord completes a kind whose policies are all fields of one record that only a superuser can reach.
func asOneRecord(k *Kind, createMethod, updateMethod string) *Kind {
	k.Superuser = true
	for _, p := range k.Policies {
		p.inRecord, p.Superuser = true, true
		if p.document == nil {
			p.document = place(p.Name)
		}
	}
	k.create = func(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
		body := record{}
		for _, p := range k.Policies {
			body.put(resource.Value{JSON: p.Reset}, p.document...)
		}
		k.store(body, values)
		return slices.Collect(maps.Keys(values)), adminapi.Send(ctx, t.Client, createMethod, k.path(t.ID), body)
	}
	k.update = func(ctx context.Context, t Target, values resource.Values) error {
		err := k.rewriteRecord(ctx, t, updateMethod, values)
		if err == nil {
			return nil
		}
		// The request also carried the secrets that the record held, and the refusal may echo them.
		t.Client = adminapi.NewCache(t.Client)
		return k.withoutSecrets(err, k.Read(ctx, t, k.Policies).Values)
	}
	return k
}

// listClusterWide lists a kind that has no parent, from an endpoint that answers with names.
func listClusterWide(kind resource.Kind, path string) func(context.Context, adminapi.Client, resource.ID) ([]resource.ID, error) {
	return func(ctx context.Context, client adminapi.Client, _ resource.ID) ([]resource.ID, error) {
		found, err := adminapi.Get[[]string](ctx, client, adminV2+path, nil)
		var ids []resource.ID
		for _, name := range slices.Sorted(slices.Values(found)) {
			ids = append(ids, resource.ID{Kind: kind, Name: name})
		}
		return ids, explainRefusal(err, true)
	}
}
