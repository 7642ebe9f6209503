package condition

import (
	"bytes"
	"encoding/json"

	"cel.dev/cel-go/common/types"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// ResourceFields returns the paths of the fields in the object that Resource returns.
func ResourceFields() []string {
	return []string{"apiVersion", "kind", "name", "tenant", "namespace", "metadata.name", "metadata.labels", "metadata.annotations", "spec"}
}

// Resource returns the value of the CEL variable "resource" for a subject.
func Resource(s resource.Subject) map[string]any {
	metadata := map[string]any{"name": s.ManifestName, "labels": s.Labels, "annotations": s.Annotations}
	object := map[string]any{
		"apiVersion": s.APIVersion, "kind": s.Kind, "metadata": metadata, "spec": map[string]any{},
		"name": s.ID.Subject(), "tenant": s.ID.Tenant(), "namespace": s.ID.Namespace(),
	}
	if s.Gone {
		object["apiVersion"], object["spec"], metadata["annotations"] = Gone("apiVersion"), Gone("spec"), Gone("metadata.annotations")
	} else if s.Spec != nil {
		object["spec"] = Tree(s.Spec())
	}
	return object
}

// Gone returns the Unknown value for a field of a resource whose manifest has been removed.
func Gone(field string) any {
	return Unknown("resource." + field + " is not known once the manifest is gone")
}

// Unknown returns a value whose use is an error, so that neither has() nor ?. treats it as omitted.
func Unknown(why string) any { return types.NewErrFromString(why) }

// Tree decodes JSON of any shape for CEL. Whole numbers become integers, and null fields are dropped.
func Tree(raw []byte) any {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return Unknown("the value is not JSON")
	}
	return normalize(tree)
}

func normalize(tree any) any {
	switch node := tree.(type) {
	case map[string]any:
		for key, child := range node {
			if node[key] = normalize(child); child == nil {
				delete(node, key)
			}
		}
	case []any:
		for i, child := range node {
			node[i] = normalize(child)
		}
	case json.Number:
		if whole, err := node.Int64(); err == nil {
			return whole
		}
		fraction, _ := node.Float64()
		return fraction
	}
	return tree
}
