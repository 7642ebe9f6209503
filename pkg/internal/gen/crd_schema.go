package main

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// crdSchema is a node of a CRD's OpenAPI schema. It has no default on purpose: a spec is stored as written,
// so that an omitted field differs from false and 0.
type crdSchema struct {
	Description string `json:"description,omitempty"`
	Type        string `json:"type,omitempty"`
	Format      string `json:"format,omitempty"`

	Properties           map[string]*crdSchema `json:"properties,omitempty"`
	AdditionalProperties *crdSchema            `json:"additionalProperties,omitempty"`
	Items                *crdSchema            `json:"items,omitempty"`

	Required  []string    `json:"required,omitempty"`
	Enum      []string    `json:"enum,omitempty"`
	Minimum   json.Number `json:"minimum,omitempty"`
	Maximum   int         `json:"maximum,omitempty"`
	MinLength int         `json:"minLength,omitempty"`
	MaxLength int         `json:"maxLength,omitempty"`
	Pattern   string      `json:"pattern,omitempty"`

	IntOrString  bool     `json:"x-kubernetes-int-or-string,omitempty"`
	KeepsUnknown bool     `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	ListType     string   `json:"x-kubernetes-list-type,omitempty"`
	ListMapKeys  []string `json:"x-kubernetes-list-map-keys,omitempty"`
}

// constrain adds the rules that the decoder takes from types and struct tags, so that no marker has to repeat them.
func (s *crdSchema) constrain(t reflect.Type, tag reflect.StructTag) {
	switch {
	case t == reflect.TypeFor[manifest.Duration](), t == reflect.TypeFor[manifest.Quantity]():
		*s = crdSchema{Description: s.Description, IntOrString: true}
	case s.Type == "": // marked Schemaless
		*s = crdSchema{Description: s.Description, KeepsUnknown: true}
	case t.Kind() == reflect.Pointer:
		s.constrain(t.Elem(), tag)
	case t.Kind() == reflect.Slice:
		s.Items.constrain(t.Elem(), tag)
	case t.Kind() == reflect.Map:
		s.AdditionalProperties.constrain(t.Elem(), "")
	case t.Kind() == reflect.Struct:
		s.constrainFields(t)
	default:
		if enum := tag.Get("enum"); enum != "" {
			s.Enum = strings.Split(enum, ",")
		}
		if tag.Get("minLength") != "" {
			// The decoder treats a name of only spaces as empty too.
			s.MinLength, s.Pattern = 1, `\S`
		}
		if t.Kind() == reflect.Int32 {
			// The API server does not check the format.
			s.Maximum = math.MaxInt32
		}
		s.Minimum = json.Number(tag.Get("min"))
	}
}

func (s *crdSchema) constrainFields(t reflect.Type) {
	// Without strict validation the API server drops a field that it does not know. A misspelt policy
	// would then look omitted, and be removed. So the field is kept, and pulsync refuses the resource.
	s.Required, s.KeepsUnknown = nil, true
	for _, field := range decode.Fields(t) {
		property := s.Properties[field.Name]
		property.constrain(field.Type, field.Tag)
		if field.Tag.Get("required") != "true" {
			continue
		}
		s.Required = append(s.Required, field.Name)
		if field.Type.Kind() == reflect.String {
			property.MinLength = 1
		}
	}
}
