package main

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// crdSchema is the part of a CRD's schema that decides which fields the API server keeps.
type crdSchema struct {
	Properties                  map[string]*crdSchema
	Items, AdditionalProperties *crdSchema
	KeepsUnknown                bool `json:"x-kubernetes-preserve-unknown-fields"`
}

// pruned lists the objects at or below a schema whose unknown fields the API server drops.
func pruned(s *crdSchema, path string) (paths []string) {
	if s == nil {
		return nil
	}
	if s.Properties != nil && !s.KeepsUnknown {
		paths = append(paths, path)
	}
	for name, property := range s.Properties {
		paths = append(paths, pruned(property, path+"."+name)...)
	}
	paths = append(paths, pruned(s.Items, path+"[]")...)
	return append(paths, pruned(s.AdditionalProperties, path+".*")...)
}

func TestNoDefinitionDropsAFieldThatAUserWrites(t *testing.T) {
	for _, kind := range policy.Manifests() {
		var crd struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *crdSchema }
				}
			}
		}
		must.NoError(t, yaml.Unmarshal([]byte(must.ReadFile(t, must.RepoPath(fillIn(crdFolder+"PLURAL.yaml", kind)))), &crd))
		root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		delete(root.Properties, "status")
		if paths := pruned(root, kind.Manifest); len(paths) > 0 {
			t.Errorf("unknown fields are dropped in %v", paths)
		}
	}
}
