package inventory

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Survey returns what the scope's roots hold, secrets included. With clusterWide, it adds every tenant and
// cluster-wide resource, without values. It carries on after a failed read, and describes that in unread.
func Survey(ctx context.Context, client adminapi.Client, scope Scope, clusterWide bool) (live map[resource.ID]resource.Values, unread []string) {
	w := newWalk(client, scope, true)
	w.Roots = slices.DeleteFunc(slices.Clone(w.Roots), w.isSystem)
	live = map[resource.ID]resource.Values{}
	if clusterWide {
		top := newWalk(client, Scope{SystemNamespace: scope.SystemNamespace, Concurrency: scope.Concurrency}, true)
		for _, id := range top.listTopLevel(ctx) {
			live[id] = nil
		}
		w.unread = top.unread
	}
	if len(w.Roots) > 0 {
		_ = w.tolerate(w.readAll(ctx))
	}
	for _, r := range w.found {
		live[r.ID] = r.Values
	}
	for o := range w.omissions.counts {
		if o.Why == needsSuperuser {
			w.unread = append(w.unread, fmt.Sprintf("cannot read %s: %s", o.What, o.Why))
		}
	}
	slices.Sort(w.unread)
	return live, w.unread
}

// listTopLevel lists the tenants and the cluster-wide resources, without reading them.
func (w *walk) listTopLevel(ctx context.Context) []resource.ID {
	list := func(kind *policy.Kind) {
		ids, err := w.list(ctx, kind)
		_ = w.tolerate(err)
		for _, id := range ids {
			w.found = append(w.found, &Resource{ID: id})
		}
	}
	for _, kind := range policy.Kinds() {
		if kind.Name == resource.Tenant || kind.Name.IsClusterWide() {
			list(kind)
		}
	}
	// The tenant of a system namespace counts only if it has other namespaces, so those of such tenants are listed.
	ids, system := w.foundIDs(), w.systemTenants()
	w.found = slices.DeleteFunc(w.found, func(r *Resource) bool { return !system[r.ID] })
	list(policy.KindOf(resource.Namespace))
	onlySystem := w.onlySystemTenants()
	return slices.DeleteFunc(ids, func(id resource.ID) bool { return onlySystem[id] })
}

// tolerate records a survey's failure and returns nil. Outside a survey it returns the failure.
func (w *walk) tolerate(err error) error {
	if err == nil || !w.isSurvey {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unread = append(w.unread, err.Error())
	return nil
}
