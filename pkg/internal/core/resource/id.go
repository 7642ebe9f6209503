// Package resource has the words of the pure core: identities, values and declarations.
package resource

import (
	"cmp"
	"strings"
)

// Kind is a kind of Pulsar object. Ledger records and events carry these names.
type Kind string

// The kinds.
const (
	Cluster         Kind = "cluster"
	IsolationPolicy Kind = "isolation-policy"
	ResourceGroup   Kind = "resource-group"
	Tenant          Kind = "tenant"
	Namespace       Kind = "namespace"
	Topic           Kind = "topic"
	Subscription    Kind = "subscription"
	Permission      Kind = "permission"
	Package         Kind = "package"
	Function        Kind = "function"
	Sink            Kind = "sink"
	Source          Kind = "source"
)

// HoldsMessages reports whether deleting one can lose unread messages. A workload takes its subscriptions with it.
func (k Kind) HoldsMessages() bool { return k == Topic || k == Subscription || k.IsWorkload() }

// IsWorkload reports whether the functions worker runs it.
func (k Kind) IsWorkload() bool { return k == Function || k == Sink || k == Source }

// ID identifies a resource on one cluster.
type ID struct {
	Kind Kind `json:"kind"`
	// Name is the Pulsar name. A subscription has its topic's, and a permission its target's.
	Name string `json:"name"`
	// Part is a subscription's own name, or the Key of a permission's one grant.
	Part string `json:"part,omitempty"`
}

// Subject is the name by which events and people refer to the resource.
func (id ID) Subject() string {
	if id.Kind == Subscription {
		return id.Name + "#" + id.Part
	}
	return id.Name
}

func (id ID) String() string { return string(id.Kind) + " " + id.Subject() }

// Compare orders identities by name.
func (id ID) Compare(other ID) int {
	if order := strings.Compare(id.Name, other.Name); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Part, other.Part))
}

// Path is the name without its scheme: tenant/namespace/topic for a topic.
func (id ID) Path() string {
	if _, path, found := strings.Cut(id.Name, "://"); found {
		return path
	}
	return id.Name
}

// Tenant is the tenant that the resource is or lives in. Cluster-wide resources have none.
func (id ID) Tenant() string {
	if id.Kind == Cluster || id.Kind == IsolationPolicy || id.Kind == ResourceGroup {
		return ""
	}
	tenant, _, _ := strings.Cut(id.Path(), "/")
	return tenant
}

// Namespace is the namespace that the resource is or lives in, if any.
func (id ID) Namespace() string {
	tenant, path := id.Tenant(), id.Path()
	if tenant == "" || id.Kind == Tenant || path == tenant {
		return ""
	}
	namespace, _, _ := strings.Cut(path[len(tenant)+1:], "/")
	return path[:len(tenant)+1+len(namespace)]
}

// Parent is the resource that must exist before this one can.
func (id ID) Parent() (ID, bool) {
	switch {
	case id.Kind == IsolationPolicy:
		cluster, _, _ := strings.Cut(id.Name, "/")
		return ID{Kind: Cluster, Name: cluster}, true
	case id.Kind == Namespace:
		return ID{Kind: Tenant, Name: id.Tenant()}, true
	case id.Kind == Subscription, id.Kind == Permission && id.Name != id.Path():
		return ID{Kind: Topic, Name: id.Name}, true
	}
	if namespace := id.Namespace(); namespace != "" {
		return ID{Kind: Namespace, Name: namespace}, true
	}
	return ID{}, false
}

// Ancestors lists the parent, its parent and so on.
func (id ID) Ancestors() []ID {
	ancestors := make([]ID, 0, 3)
	for parent, ok := id.Parent(); ok; parent, ok = parent.Parent() {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}
