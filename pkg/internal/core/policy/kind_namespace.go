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

const (
	bundlesName = "bundles"
	// defaultBundles is the bundle count of a namespace that is created without one.
	defaultBundles = "4"
)

func namespaceKind() *Kind {
	return &Kind{
		Name: resource.Namespace, Manifest: "PulsarNamespace", Spec: reflect.TypeFor[manifest.NamespaceSpec](),
		HoldsData:        true,
		Identify:         identifyNamespace,
		List:             listNamespaces,
		path:             namespacePath,
		requiredKey:      "auth_policies",
		exists:           namespaceExists,
		create:           createNamespace,
		matchesCreation:  hasBundles,
		Check:            checkQuotas,
		WriteLockKey:     resource.ID.Namespace,
		DeletionBlockers: namespaceBlockers,
		adjustExport:     exportBundles,
		unlisted:         []unlistedFinder{unlistedTopics, unlistedGrants, unlistedPackages},
		Policies:         namespacePolicies(),
	}
}

func namespaceExists(ctx context.Context, t Target) (bool, error) {
	document, err := t.kind().readRecord(ctx, t)
	if string(document["deleted"]) == "true" {
		return false, halfDeletedNamespace(t.ID)
	}
	return adminapi.Present(err)
}

func namespaceBlockers(ctx context.Context, t Target) (resource.DeletionBlockers, error) {
	listed, err := listNamespace(ctx, t.Client, t.ID)
	return resource.DeletionBlockers{Children: idsOf(resource.Topic, "", slices.Concat(listed.topics, listed.orphans))}, err
}

func identifyNamespace(in *Input) []resource.ID {
	if get[bool](in, "validateProducerName") != nil {
		in.warn("validateProducerName", "has no effect, because Pulsar has no such policy", "remove it")
	}
	return singleID(resource.Namespace, namespaceField(in, "name"))
}

// readBundles reads the count only for a declared namespace, because only checkBundles needs it.
func readBundles(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	if t.Declared == nil {
		return nil, nil
	}
	return p.readFromRecord(ctx, t)
}

// checkBundles accepts more bundles than were declared at creation, because the broker may have split some since.
func checkBundles(d *resource.Declared, live resource.Live, edit InitialEdit) error {
	if err := live.Get(bundlesName).Err; err != nil {
		return fmt.Errorf("it could not be read: %w", err)
	}
	has, wants := decoded[int32](live.Get(bundlesName)), decoded[int32](d.Values[bundlesName])
	if has == wants || has > wants && edit == Unedited {
		return nil
	}
	return fmt.Errorf("spec.bundles applies only when a namespace is created, and this one has %d; write %[1]d, remove the line, or split them with `pulsar-admin namespaces split-bundle`", has)
}

// hasBundles compares only the bundle count, because a namespace whose other policies are refused is created without them.
func hasBundles(ctx context.Context, t Target, values resource.Values) (bool, error) {
	if !values[bundlesName].IsSet() {
		return true, nil
	}
	raw, err := t.kind().Policy(bundlesName).readFromRecord(ctx, t)
	return string(raw) == values[bundlesName].JSON, err
}

// exportBundles adds the bundle count, which readBundles omits for an undeclared namespace, unless it is the default.
func exportBundles(ctx context.Context, t Target, live resource.Live) {
	raw, err := t.kind().Policy(bundlesName).readFromRecord(ctx, t)
	if live.Read[bundlesName] = err; !isEmpty(raw) && string(raw) != defaultBundles {
		live.Values[bundlesName] = rawValue(raw)
	}
}

// createNamespace sends as many policies as it can with the request, which saves a write for each.
func createNamespace(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
	k, essential, all := t.kind(), resource.Values{}, resource.Values{}
	hasPrerequisite := false
	for key, value := range values {
		p := k.Policy(key)
		hasPrerequisite = hasPrerequisite || p.Prerequisite
		if p.CreateOnly {
			essential[key] = value
		}
		if p.recordPath != nil && !p.notAtCreation && p.InheritAsUnset(value).IsSet() {
			all[key] = value
		}
	}
	create := func(sent resource.Values) ([]resource.Key, error) {
		body := record{}
		k.store(body, sent)
		return slices.Collect(maps.Keys(sent)), adminapi.Send(ctx, t.Client, http.MethodPut, k.path(t.ID), body)
	}
	if hasPrerequisite || len(all) == len(essential) {
		return create(essential)
	}
	sentKeys, err := create(all)
	if adminapi.HasStatus(err, http.StatusBadRequest, http.StatusNotAcceptable, http.StatusPreconditionFailed) {
		// One refused policy must not prevent the creation. That policy's own write will report the error.
		return create(essential)
	}
	return sentKeys, err
}

func listNamespaces(ctx context.Context, client adminapi.Client, tenant resource.ID) ([]resource.ID, error) {
	names, err := adminapi.Get[[]string](ctx, client, adminV2+"namespaces/"+tenant.Name, nil)
	return idsOf(resource.Namespace, "", names), err
}
