package main

import (
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const schemaFile = "schema/manifest.schema.json"

// manifestSchema is the JSON Schema of one manifest of any kind. It reads the Go comments, so the working directory must be the module's root.
func manifestSchema() (*jsonschema.Schema, error) {
	reflector := &jsonschema.Reflector{Anonymous: true, RequiredFromJSONSchemaTags: true, Mapper: looseSchema}
	if err := reflector.AddGoComments(module, "pkg/manifest"); err != nil {
		return nil, err
	}
	kindName := &jsonschema.Schema{Type: "string"}
	root := object(
		property{"apiVersion", oneOfText(manifest.APIVersion, manifest.OperatorAPIVersion)}, property{"kind", kindName},
		property{"metadata", metadataSchema()}, property{"spec", &jsonschema.Schema{Type: "object"}}, property{"status", jsonschema.TrueSchema},
	)
	root.Version, root.Title, root.Definitions = jsonschema.Version, "pulsync manifest", jsonschema.Definitions{}
	root.Required, root.AdditionalProperties = []string{"apiVersion", "kind", "spec"}, jsonschema.FalseSchema
	for _, kind := range policy.Manifests() {
		spec := reflector.ReflectFromType(kind.Spec)
		constrain(spec.Definitions, spec, kind.Spec, "")
		maps.Copy(root.Definitions, spec.Definitions)
		isKind := object(property{"kind", &jsonschema.Schema{Const: kind.Manifest}})
		isKind.Required = []string{"kind"}
		kindName.Enum = append(kindName.Enum, kind.Manifest)
		root.AllOf = append(root.AllOf, &jsonschema.Schema{If: isKind, Then: object(property{"spec", &jsonschema.Schema{Ref: spec.Ref}})})
	}
	return root, nil
}

type property struct {
	name   string
	schema *jsonschema.Schema
}

func object(properties ...property) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties()}
	for _, p := range properties {
		schema.Properties.Set(p.name, p.schema)
	}
	return schema
}

func oneOfText(values ...string) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// metadataSchema allows whatever else Kubernetes adds.
func metadataSchema() *jsonschema.Schema {
	text := &jsonschema.Schema{Type: "string"}
	texts := &jsonschema.Schema{Type: "object", AdditionalProperties: text}
	return object(property{"name", text}, property{"namespace", text}, property{"labels", texts}, property{"annotations", texts})
}

// looseSchema describes the types that take more than one shape of YAML.
func looseSchema(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == reflect.TypeFor[manifest.Duration](), t == reflect.TypeFor[manifest.Quantity]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
	case t.Kind() == reflect.Slice && t.ConvertibleTo(reflect.TypeFor[json.RawMessage]()):
		return &jsonschema.Schema{Comments: "Any YAML."}
	}
	return nil
}

// resolve follows a schema's reference, if it has one.
func resolve(definitions jsonschema.Definitions, schema *jsonschema.Schema) *jsonschema.Schema {
	if name, isReference := strings.CutPrefix(schema.Ref, "#/$defs/"); isReference {
		return definitions[name]
	}
	return schema
}

// constrain adds the rules that the decoder takes from struct tags.
func constrain(definitions jsonschema.Definitions, schema *jsonschema.Schema, t reflect.Type, tag reflect.StructTag) {
	if schema == nil {
		return
	}
	schema = resolve(definitions, schema)
	switch t.Kind() {
	case reflect.Pointer:
		constrain(definitions, schema, t.Elem(), tag)
	case reflect.Slice:
		constrain(definitions, schema.Items, t.Elem(), tag)
	case reflect.Map:
		constrain(definitions, schema.AdditionalProperties, t.Elem(), "")
	case reflect.Struct:
		schema.Required = nil
		for _, field := range decode.Fields(t) {
			if field.Tag.Get("required") == "true" {
				schema.Required = append(schema.Required, field.Name)
			}
			constrain(definitions, schema.Properties.Value(field.Name), field.Type, field.Tag)
		}
	default:
		if enum := tag.Get("enum"); enum != "" {
			schema.Enum = oneOfText(strings.Split(enum, ",")...).Enum
		}
		if length, err := strconv.ParseUint(tag.Get("minLength"), 10, 64); err == nil {
			schema.MinLength = &length
		}
		schema.Minimum = json.Number(tag.Get("min"))
	}
}
