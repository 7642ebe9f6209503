package policy

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var tenantKind = func() *Kind {
	k := &Kind{
		Name: resource.Tenant, Manifest: "PulsarTenant", Spec: reflect.TypeFor[manifest.TenantSpec](),
		HoldsData: true, Superuser: true,
		identify: func(in *Input) []resource.ID { return one(resource.Tenant, plainField(in, "name")) },
		path:     func(id resource.ID) string { return adminV2 + "tenants/" + id.Name },
		list:     listClusterWide(resource.Tenant, "tenants"),
		marker:   "allowedClusters",
		probe: func(ctx context.Context, t Target) (bool, error) {
			_, err := adminapi.Get[[]string](ctx, t.Client, adminV2+"namespaces/"+t.ID.Name, nil)
			return adminapi.Present(err)
		},
		Policies: append([]*Policy{{
			Name: "adminRoles", Form: names(Samples{Set: "[ops, dev]", Zero: "[]", Changed: "[ops]"}).form(),
			document: []string{"adminRoles"}, inRecord: true, Reset: "[]",
		}}, tenantReplication()...),
	}
	k.create = func(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
		body := record{"adminRoles": []byte("[]")}
		k.store(body, values)
		carried := slices.Collect(maps.Keys(values))
		if body["allowedClusters"] != nil {
			return carried, adminapi.Send(ctx, t.Client, http.MethodPut, k.path(t.ID), body)
		}
		withEveryCluster := func() error {
			clusters, err := adminapi.Get[[]string](ctx, t.Client, adminV2+"clusters", nil)
			if err != nil {
				return err
			}
			body.put(resource.ValueOf(clusters), "allowedClusters")
			return adminapi.Send(ctx, t.Client, http.MethodPut, k.path(t.ID), body)
		}
		err := withEveryCluster()
		if failure, ok := errors.AsType[*adminapi.Error](err); ok && strings.Contains(failure.Reason, "Clusters do not exist") {
			// One was deleted since they were listed.
			err = withEveryCluster()
		}
		return carried, err
	}
	k.update = func(ctx context.Context, t Target, values resource.Values) error {
		return k.rewriteRecord(ctx, t, http.MethodPost, values)
	}
	return k
}()
