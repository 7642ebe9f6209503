package policy

import (
	"context"
	"reflect"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// List returns the live resources of a kind in their parent, or for a kind without one on the whole cluster.
func (k *Kind) List(ctx context.Context, client api.Client, parent resource.ID) ([]resource.ID, error) {
	if k.list == nil {
		return nil, nil
	}
	return k.list(ctx, client, parent)
}

// NewSpec returns an addressable spec that names a resource and declares nothing else.
func (k *Kind) NewSpec(id resource.ID) reflect.Value {
	spec := reflect.New(k.Spec).Elem()
	if k.name == nil {
		put(spec, "name", id.Name)
	} else {
		k.name(spec, id)
	}
	return spec
}

// Export writes a policy's live values into a spec, in our own dialect.
func (p *Policy) Export(spec reflect.Value, live resource.Values) {
	items, whole := record{}, resource.Value{}
	for key, value := range live {
		if key.Policy() == p.Name && !p.Satisfied(resource.Value{}, value) {
			items.put(value, key.Item())
			whole = value
		}
	}
	if len(items) == 0 || p.Form.export == nil {
		return
	}
	if p.Family {
		whole = resource.ValueOf(items)
	}
	if p.scope != "" {
		object := fieldOf(spec, p.scope, true)
		if object.IsNil() {
			object.Set(reflect.New(object.Type().Elem()))
		}
		spec = object.Elem()
	}
	p.Form.export(spec, p.fieldName(), whole)
}

// stockBundles is how many bundles a namespace gets unless someone asks for more.
const stockBundles = "4"

// Overrides observes all that a manifest needs to rebuild a resource, less what omitting a field gives anyway.
func (k *Kind) Overrides(ctx context.Context, t Target) resource.Live {
	live := k.Observe(ctx, t, k.Policies)
	if !live.Exists {
		return live
	}
	switch k.Name {
	case resource.Topic:
		if !IsPartitioned(live.Values) {
			delete(live.Values, partitionsName)
		}
	case resource.Namespace:
		// No plan reads it, since it only applies at creation.
		bundles := k.Policy("bundles")
		raw, err := bundles.readDocument(ctx, t)
		if live.Read[bundles.Name] = err; !isEmpty(raw) && string(raw) != stockBundles {
			live.Values[resource.Key(bundles.Name)] = resource.Value{JSON: string(raw)}
		}
	}
	return live
}

// ParentKinds are the kinds that a kind's resources live in. A cluster-wide kind has none.
func (k *Kind) ParentKinds() []resource.Kind {
	var parents []resource.Kind
	for _, name := range []string{"tenant/namespace", persistent + "tenant/namespace/topic"} {
		if parent, ok := (resource.ID{Kind: k.Name, Name: name}).Parent(); ok {
			parents = append(parents, parent.Kind)
		}
	}
	return slices.Compact(parents)
}

// HasCode reports whether a kind's resources hold code, which an export cannot get back.
func (k *Kind) HasCode() bool { return k.Name == resource.Package || k.Name.IsWorkload() }
