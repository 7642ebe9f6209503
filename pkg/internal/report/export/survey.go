package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Survey returns what the scope's roots hold, secrets included, and if asked the names of all tenants
// and cluster-wide resources. Unlike an export it goes on after a failed read, and lists it in unread.
func Survey(ctx context.Context, client adminapi.Client, scope Scope, clusterWide bool) (live map[resource.ID]resource.Values, unread []string) {
	w := &walk{Scope: scope, client: client, surveys: true}
	w.Roots = slices.DeleteFunc(slices.Clone(w.Roots), w.isSystem)
	live = map[resource.ID]resource.Values{}
	if clusterWide {
		for _, id := range w.outline(ctx) {
			live[id] = nil
		}
	}
	if len(w.Roots) > 0 {
		if err := w.run(ctx); err != nil {
			w.unread = append(w.unread, err.Error())
		}
	}
	for _, d := range w.found {
		live[d.id] = d.values
	}
	for o := range w.omitted {
		if o.why == needsSuperuser {
			w.unread = append(w.unread, fmt.Sprintf("cannot read %s: %s", o.what, o.why))
		}
	}
	slices.Sort(w.unread)
	return live, w.unread
}

// outline names the tenants and what belongs to no tenant, without reading them.
func (w *walk) outline(ctx context.Context) []resource.ID {
	names := &walk{Scope: Scope{SystemNamespace: w.SystemNamespace, Concurrency: w.Concurrency}, client: w.client, surveys: true, omitted: map[omission]int{}, skipped: map[string]int{}}
	list := func(kind *policy.Kind) {
		ids, err := names.list(ctx, kind)
		if err != nil {
			names.unread = append(names.unread, err.Error())
		}
		for _, id := range ids {
			names.found = append(names.found, &document{id: id})
		}
	}
	for _, kind := range policy.Kinds() {
		if kind.Name == resource.Tenant || (resource.ID{Kind: kind.Name, Name: "any"}).Tenant() == "" {
			list(kind)
		}
	}
	// Only its namespaces tell whether a tenant exists for a system namespace alone.
	var ids []resource.ID
	names.found = slices.DeleteFunc(names.found, func(d *document) bool {
		isPlain := d.id.Kind != resource.Tenant || !w.systemTenants()[d.id.Name]
		if isPlain {
			ids = append(ids, d.id)
		}
		return isPlain
	})
	list(policy.KindOf(resource.Namespace))
	for _, d := range names.documents() {
		if d.id.Kind == resource.Tenant {
			ids = append(ids, d.id)
		}
	}
	w.unread = append(w.unread, names.unread...)
	return ids
}

// tolerate notes a survey's failure, and returns an export's.
func (w *walk) tolerate(err error) error {
	if err == nil || !w.surveys {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unread = append(w.unread, err.Error())
	return nil
}
