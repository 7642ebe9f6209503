package resource

import "encoding/json"

// Subject is what selectors and rules see of a resource. It comes from the
// manifests or, once they are gone, from the ledger. It never comes from the
// broker, whose objects have no labels.
type Subject struct {
	ID ID
	// Kind is the manifest's, such as PulsarTopic.
	Kind string
	// ManifestName is metadata.name.
	ManifestName string
	Labels       map[string]string

	// Gone means that the manifest was removed, so the fields below are unknown.
	Gone        bool
	APIVersion  string
	Annotations map[string]string
	// Spec gives the manifests' specs as one JSON object.
	Spec func() json.RawMessage
}
