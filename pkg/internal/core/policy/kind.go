package policy

import (
	"context"
	"reflect"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var kinds, attachedKinds []*Kind

// init registers the kinds in the order of creation: each depends only on those before it.
// A variable's initializer would be a cycle, because some kinds' functions look up other kinds.
func init() {
	kinds = []*Kind{
		clusterKind(), isolationKind(), resourceGroupKind(),
		tenantKind(), namespaceKind(), topicKind(), permissionKind(), subscriptionKind(),
		packageKind(), functionKind(), sinkKind(), sourceKind(),
	}
	for _, kind := range kinds {
		for _, p := range kind.Policies {
			p.kind = kind
		}
		if kind.Name.IsAttached() {
			attachedKinds = append(attachedKinds, kind)
		}
	}
}

// Kind is one kind of resource and its policies.
type Kind struct {
	Name resource.Kind
	// Manifest is the kind's name in manifests.
	Manifest string
	// Spec is the type of the manifest's spec.
	Spec     reflect.Type
	Policies []*Policy
	// HoldsData means that it is kept by default when its manifest goes.
	HoldsData bool
	// Superuser means that only a superuser may create it.
	Superuser bool
	hasCode   bool

	// identify names what a manifest declares. It gives nothing after reporting an error.
	identify func(in *Input) []resource.ID
	// name is the reverse of identify. By default it fills spec.name.
	name func(spec reflect.Value, id resource.ID)
	// list finds the live resources in a parent, or all if the kind has none.
	list func(ctx context.Context, client adminapi.Client, parent resource.ID) ([]resource.ID, error)
	// path is the resource's address in the admin API.
	path func(id resource.ID) string
	// marker is a key that the reply at path always has. It tells the record from a proxy's JSON.
	marker string
	// exists replaces reading the record at path.
	exists func(ctx context.Context, t Target) (bool, error)
	// probe tells existence with fewer privileges, for a parent that is not declared.
	probe func(ctx context.Context, t Target) (bool, error)
	// create returns the keys of the values that it sent along.
	create func(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error)
	// update writes the policies that live in one record, in one request. An unset value is a removal.
	update func(ctx context.Context, t Target, values resource.Values) error
	// check finds values that cannot stand together.
	check func(id resource.ID, values resource.Values) []Conflict
	// lane names the broker's record that a write goes to, if other resources share it.
	lane            func(id resource.ID) string
	matchesCreation func(ctx context.Context, t Target, values resource.Values) (bool, error)
	explainAbsent   func(id resource.ID, err error) error
	blockers        func(ctx context.Context, t Target) (resource.DeletionBlockers, error)
	deletePath      func(ctx context.Context, t Target) (string, error)
	forcible        bool
	checkGone       func(ctx context.Context, t Target) error
	adjustExport    func(ctx context.Context, t Target, live resource.Live)
	unlisted        []unlistedFinder
}

// Conflict is a rule across policies that a declaration breaks.
type Conflict struct {
	Severity diag.Severity
	// Keys are the policies at fault, and Field is where to point.
	Keys            []resource.Key
	Field           string
	Message, Remedy string
}

// Kinds lists the kinds, parents first.
func Kinds() []*Kind { return kinds }

// AttachedKinds lists the kinds whose resources are one policy of their parent, in the order of creation.
func AttachedKinds() []*Kind { return attachedKinds }

// The kinds of manifest that declare no resource themselves.
const (
	ConnectionManifest = "PulsarConnection"
	TemplateManifest   = "PulsarTemplate"
)

// ManifestKinds lists the kinds by their names in manifests.
func ManifestKinds() []string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Manifest)
	}
	return names
}

// KindOf finds a kind by name. It gives nil for one that this release does not know.
func KindOf(name resource.Kind) *Kind {
	if i := Stage(name); i >= 0 {
		return kinds[i]
	}
	return nil
}

// Stage is a kind's place in the order of creation.
func Stage(name resource.Kind) int {
	return slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == name })
}

// Policy finds a key's entry. It gives nil for one that this release does not know.
func (k *Kind) Policy(key resource.Key) *Policy {
	name := key.Policy()
	for _, p := range k.Policies {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Identify names the resources that a manifest declares.
func (k *Kind) Identify(in *Input) []resource.ID { return k.identify(in) }

// Check finds declared values that cannot stand together.
func (k *Kind) Check(id resource.ID, values resource.Values) []Conflict {
	if k.check == nil {
		return nil
	}
	return k.check(id, values)
}

// WriteLockKey names the broker's record that the resource's writes go to. Writes in
// one lane must be serial, because the broker can silently lose concurrent ones.
func (k *Kind) WriteLockKey(id resource.ID) string {
	if k.lane == nil {
		return id.String()
	}
	return k.lane(id)
}
