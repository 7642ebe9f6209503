package main

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// eachCRD runs check on the schema of each kind's file in infra/crds.
func eachCRD(t *testing.T, check func(kind *policy.Kind, root *crdSchema)) {
	t.Chdir(must.RepoPath("."))
	if names := must.Value(filepath.Glob(crdFolder + "*.yaml"))(t); len(names) != len(policy.Manifests()) {
		t.Fatalf("%s has %d CRDs for %d kinds; run make generate", crdFolder, len(names), len(policy.Manifests()))
	}
	for _, kind := range policy.Manifests() {
		text, err := os.ReadFile(crdFile(kind.Manifest))
		if err != nil {
			t.Fatalf("%v; run make generate", err)
		}
		var crd definition
		must.NoError(t, yaml.Unmarshal(text, &crd))
		check(kind, crd.Spec.Versions[0].Schema.Root)
	}
}

// missing lists the fields of a Go type that a schema lacks.
func missing(s *crdSchema, t reflect.Type, path string) (paths []string) {
	switch {
	case s == nil:
		return []string{path}
	case s.Type == "":
	case t.Kind() == reflect.Pointer:
		return missing(s, t.Elem(), path)
	case t.Kind() == reflect.Slice:
		return missing(s.Items, t.Elem(), path+"[]")
	case t.Kind() == reflect.Map:
		return missing(s.AdditionalProperties, t.Elem(), path+".*")
	case t.Kind() == reflect.Struct:
		for _, field := range decode.Fields(t) {
			paths = append(paths, missing(s.Properties[field.Name], field.Type, path+"."+field.Name)...)
		}
	}
	return paths
}

// Comparing the CRDs byte for byte takes controller-gen, so `make lint` does that.
func TestEveryFieldIsInItsCRD(t *testing.T) {
	eachCRD(t, func(kind *policy.Kind, root *crdSchema) {
		if paths := missing(root.Properties["spec"], kind.Spec, "spec"); len(paths) > 0 {
			t.Errorf("%s lacks %v; run make generate", crdFile(kind.Manifest), paths)
		}
	})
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
	eachCRD(t, func(kind *policy.Kind, root *crdSchema) {
		delete(root.Properties, "status")
		if paths := pruned(root, kind.Manifest); len(paths) > 0 {
			t.Errorf("unknown fields are dropped in %v", paths)
		}
	})
}
