package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/manifest"
)

// The kinds of manifest that declare no resource themselves.
const (
	ConnectionManifest = "PulsarConnection"
	TemplateManifest   = "PulsarTemplate"
)

// ManifestKinds lists the kinds by their names in manifests.
func ManifestKinds() (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.Manifest)
	}
	return names
}

// Manifests lists every kind of manifest, and so of custom resource: the two that declare no resource, and then Kinds.
// Those two have only a Manifest and a Spec.
func Manifests() []*Kind {
	return append([]*Kind{
		{Manifest: ConnectionManifest, Spec: reflect.TypeFor[manifest.ConnectionSpec]()},
		{Manifest: TemplateManifest, Spec: reflect.TypeFor[manifest.TemplateSpec]()},
	}, kinds...)
}

// OperatorHas reports whether pulsar-resources-operator defines a kind of manifest too.
// The list is a fact about the operator, so a kind that is new in pulsync does not belong in it.
func OperatorHas(kind string) bool {
	return slices.Contains([]string{
		ConnectionManifest, "PulsarGeoReplication", "PulsarNSIsolationPolicy", "PulsarTenant", "PulsarNamespace", "PulsarTopic",
		"PulsarPermission", "PulsarPackage", "PulsarFunction", "PulsarSink", "PulsarSource",
	}, kind)
}

// Plural is the name of a kind of manifest in the paths and roles of Kubernetes, such as pulsartopics.
func Plural(kind string) string {
	if stem, found := strings.CutSuffix(kind, "y"); found {
		return strings.ToLower(stem) + "ies"
	}
	return strings.ToLower(kind) + "s"
}
