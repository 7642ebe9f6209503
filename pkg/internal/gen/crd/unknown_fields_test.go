package crd_test

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
)

// node is the part of an OpenAPI schema that decides which fields the API server drops.
type node struct {
	Properties           map[string]*node `json:"properties"`
	AdditionalProperties *node            `json:"additionalProperties"`
	Items                *node            `json:"items"`
	KeepsUnknown         bool             `json:"x-kubernetes-preserve-unknown-fields"`
}

// pruned lists the objects at or below a node whose unknown fields are dropped.
func (n *node) pruned(path string) (paths []string) {
	if n == nil {
		return nil
	}
	if n.Properties != nil && !n.KeepsUnknown {
		paths = append(paths, path)
	}
	for name, property := range n.Properties {
		paths = append(paths, property.pruned(path+"."+name)...)
	}
	paths = append(paths, n.Items.pruned(path+"[]")...)
	return append(paths, n.AdditionalProperties.pruned(path+".*")...)
}

func TestNoDefinitionDropsAFieldThatAUserWrites(t *testing.T) {
	files, err := filepath.Glob(moduleRoot + "/infra/crds/*.yaml")
	if err != nil || len(files) != len(ourKinds()) {
		t.Fatalf("found %v, %v; want a file for each kind", files, err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var definition struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *node }
				}
			}
		}
		must(t, yaml.Unmarshal(text, &definition))
		root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
		delete(root.Properties, "status")
		if paths := root.pruned(filepath.Base(file)); len(paths) > 0 {
			t.Errorf("unknown fields are dropped in %v", paths)
		}
	}
}
