package main

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// crdReflector derives schemas from Go types, with the rules that the decoder takes from their struct tags.
type crdReflector struct {
	// comments has the Go comments, by the full name of the type or field.
	comments map[string]string
	// keepsUnknown is set for specs. Without strict validation the API server drops a field that it does not know. A misspelt
	// policy would then look omitted, and be removed. So the field is kept, and pulsync refuses the resource.
	keepsUnknown bool
}

func (r crdReflector) schemaOf(t reflect.Type, tag reflect.StructTag) *crdSchema {
	s := &crdSchema{Description: r.comments[t.PkgPath()+"."+t.Name()]}
	switch {
	case t == reflect.TypeFor[manifest.Duration](), t == reflect.TypeFor[manifest.Quantity]():
		s.IntOrString = true
	case t == reflect.TypeFor[json.RawMessage](), tag.Get("decimal") == "true":
		s.KeepsUnknown = true
	case t == reflect.TypeFor[[]metav1.Condition]():
		return conditionsSchema()
	case t.Kind() == reflect.Pointer:
		return r.schemaOf(t.Elem(), tag)
	case t.Kind() == reflect.Slice:
		s.Type, s.Items = "array", r.schemaOf(t.Elem(), tag)
	case t.Kind() == reflect.Map:
		s.Type, s.AdditionalProperties = "object", r.schemaOf(t.Elem(), "")
	case t.Kind() == reflect.Struct:
		s.Type, s.Properties, s.KeepsUnknown = "object", map[string]*crdSchema{}, r.keepsUnknown
		r.addFields(s, t)
	case t.Kind() == reflect.Bool:
		s.Type = "boolean"
	case t.Kind() == reflect.Int32, t.Kind() == reflect.Int64:
		s.Type, s.Format, s.Minimum = "integer", t.Kind().String(), json.Number(tag.Get("min"))
		if t.Kind() == reflect.Int32 {
			// The API server does not check the format.
			s.Maximum = math.MaxInt32
		}
	case t.Kind() == reflect.String:
		s.Type, s.Enum = "string", strings.FieldsFunc(tag.Get("enum"), func(c rune) bool { return c == ',' })
		if tag.Get("minLength") != "" {
			// The decoder treats a name of only spaces as empty too.
			s.MinLength, s.Pattern = 1, `\S`
		}
	default:
		panic("a spec cannot have a field of type " + t.String() + "; use another, or add a case to crdReflector.schemaOf")
	}
	return s
}

func (r crdReflector) addFields(s *crdSchema, t reflect.Type) {
	for field := range t.Fields() {
		if field.Anonymous {
			r.addFields(s, field.Type)
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := r.schemaOf(field.Type, field.Tag)
		property.Description = cmp.Or(r.comments[t.PkgPath()+"."+t.Name()+"."+field.Name], property.Description)
		s.Properties[name] = property
		required := field.Tag.Get("required") == "true"
		if required || options == "" {
			s.Required = append(s.Required, name)
		}
		if required && field.Type.Kind() == reflect.String {
			property.MinLength = 1
		}
	}
}

// conditionsSchema has the rules that Kubernetes sets for a list of its standard conditions.
func conditionsSchema() *crdSchema {
	properties := map[string]*crdSchema{
		"lastTransitionTime": {Type: "string", Format: "date-time"},
		"message":            {Type: "string", MaxLength: 32768},
		"observedGeneration": {Type: "integer", Format: "int64", Minimum: "0"},
		"reason":             {Type: "string", MinLength: 1, MaxLength: 1024, Pattern: `^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`},
		"status":             {Type: "string", Enum: []string{"True", "False", "Unknown"}},
		"type":               {Type: "string", MaxLength: 316, Pattern: `^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`},
	}
	for name, property := range properties {
		property.Description = metav1.Condition{}.SwaggerDoc()[name]
	}
	condition := &crdSchema{Type: "object", Properties: properties, Required: []string{"lastTransitionTime", "message", "reason", "status", "type"}}
	return &crdSchema{Type: "array", Items: condition, ListType: "map", ListMapKeys: []string{"type"}}
}
