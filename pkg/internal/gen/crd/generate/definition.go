package main

import (
	"encoding/json"
	"reflect"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// definition is as much of a CustomResourceDefinition as controller-gen writes for us.
// It is read strictly, so nothing is dropped unnoticed.
type definition struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Spec       struct {
		Group string `json:"group"`
		Names struct {
			Categories []string `json:"categories"`
			Kind       string   `json:"kind"`
			ListKind   string   `json:"listKind"`
			Plural     string   `json:"plural"`
			Singular   string   `json:"singular"`
		} `json:"names"`
		Scope    string     `json:"scope"`
		Versions []*version `json:"versions"`
	} `json:"spec"`
}

type version struct {
	Name    string   `json:"name"`
	Served  bool     `json:"served"`
	Storage bool     `json:"storage"`
	Columns []column `json:"additionalPrinterColumns"`
	Schema  struct {
		Root *schema `json:"openAPIV3Schema"`
	} `json:"schema"`
	// Subresources is always written, which gives every kind the status subresource.
	Subresources struct {
		Status struct{} `json:"status"`
	} `json:"subresources"`
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	JSONPath string `json:"jsonPath"`
}

const readyCondition = `.status.conditions[?(@.type=="` + manifest.ConditionReady + `")]`

var sharedColumns = []column{
	{"Ready", "string", readyCondition + ".status"},
	{"Reason", "string", readyCondition + ".reason"},
	{"Age", "date", ".metadata.creationTimestamp"},
}

// complete adds what all kinds share, and the rules of the kind's spec type.
func (d *definition) complete(spec reflect.Type) {
	d.Spec.Names.Categories = []string{"pulsync"}
	for _, v := range d.Spec.Versions {
		v.Columns = append(v.Columns, sharedColumns...)
		// A field that is indented too little lands beside spec.
		v.Schema.Root.KeepsUnknown = true
		v.Schema.Root.Properties["spec"].constrain(spec, "")
	}
}

// specTypes maps each kind that needs a definition to the type of its spec.
func specTypes() map[string]reflect.Type {
	types := map[string]reflect.Type{
		policy.ConnectionManifest: reflect.TypeFor[manifest.ConnectionSpec](),
		policy.TemplateManifest:   reflect.TypeFor[manifest.TemplateSpec](),
	}
	for _, kind := range policy.Kinds() {
		types[kind.Manifest] = kind.Spec
	}
	return types
}
