package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var namespaceKind = func() *Kind {
	k := &Kind{
		Name: resource.Namespace, Manifest: "PulsarNamespace", Spec: reflect.TypeFor[manifest.NamespaceSpec](),
		HoldsData: true,
		identify:  identifyNamespace,
		list:      listNamespaces,
		path:      namespacePath,
		marker:    "auth_policies",
		check:     checkQuotas,
		lane:      resource.ID.Namespace,
		Policies:  namespacePolicies(),
	}
	k.exists = func(ctx context.Context, t Target) (bool, error) {
		document, err := k.record(ctx, t)
		if string(document["deleted"]) == "true" {
			return false, halfDeletedNamespace(t.ID)
		}
		return adminapi.Present(err)
	}
	k.create = func(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
		return createNamespace(ctx, t, k, values)
	}
	return k
}()

func identifyNamespace(in *Input) []resource.ID {
	if get[bool](in, "validateProducerName") != nil {
		in.warn("validateProducerName", "has no effect, because Pulsar has no such policy", "remove it")
	}
	return one(resource.Namespace, namespaceField(in, "name"))
}

// readBundles gives nothing unless the namespace is declared, since only checkBundles needs the count.
func readBundles(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	if t.Declared == nil {
		return nil, nil
	}
	return p.readDocument(ctx, t)
}

// checkBundles allows for the broker having split bundles since the namespace was created.
func checkBundles(d *resource.Declared, live resource.Live, edit InitialEdit) error {
	const key = "bundles"
	if err := live.Get(key).Err; err != nil {
		return fmt.Errorf("it could not be read: %w", err)
	}
	has, wants := or(resource.Wire[int32](live.Get(key)), 0), or(resource.Wire[int32](d.Values[key]), 0)
	if has == wants || has > wants && edit == Unedited {
		return nil
	}
	return fmt.Errorf("spec.bundles applies only when a namespace is created, and this one has %d; write %[1]d, remove the line, or split them with `pulsar-admin namespaces split-bundle`", has)
}

// createNamespace sends as many policies along as it can, which spares each a write.
func createNamespace(ctx context.Context, t Target, k *Kind, values resource.Values) ([]resource.Key, error) {
	essential, all := resource.Values{}, resource.Values{}
	gated := false
	for key, value := range values {
		p := k.Policy(key)
		gated = gated || p.Prerequisite
		if p.CreateOnly {
			essential[key] = value
		}
		if p.document != nil && !p.notAtCreation && p.Form.meant(value).IsSet() {
			all[key] = value
		}
	}
	create := func(carried resource.Values) ([]resource.Key, error) {
		body := record{}
		k.store(body, carried)
		return slices.Collect(maps.Keys(carried)), adminapi.Send(ctx, t.Client, http.MethodPut, k.path(t.ID), body)
	}
	if gated || len(all) == len(essential) {
		return create(essential)
	}
	carried, err := create(all)
	if adminapi.HasStatus(err, http.StatusBadRequest, http.StatusNotAcceptable, http.StatusPreconditionFailed) {
		// One refused policy must not cost the namespace. Its own request will name it.
		return create(essential)
	}
	return carried, err
}

func listNamespaces(ctx context.Context, client adminapi.Client, tenant resource.ID) ([]resource.ID, error) {
	names, err := adminapi.Get[[]string](ctx, client, adminV2+"namespaces/"+tenant.Name, nil)
	var ids []resource.ID
	for _, name := range names {
		ids = append(ids, resource.ID{Kind: resource.Namespace, Name: name})
	}
	return ids, err
}
