package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// isAvro reports whether the definition is an Avro schema, whatever the encoding of the messages.
func (w schemaWire) isAvro() bool {
	return w.Type == "AVRO" || w.Type == "JSON" || w.Type == "PROTOBUF"
}

// fingerprint is equal for schemas that the broker considers the same. Avro's own fingerprint would miss a changed default.
func (w schemaWire) fingerprint() string {
	definition := []byte(w.Definition)
	if w.isAvro() {
		// The Avro library normalizes names and types. A definition that it rejects is still compared as JSON.
		if parsed, err := avro.ParseWithCache(w.Definition, "", &avro.SchemaCache{}); err == nil {
			if encoded, err := json.Marshal(parsed); err == nil {
				definition = encoded
			}
		}
	}
	var tree any
	if json.Unmarshal(definition, &tree) != nil {
		return resource.Digest(w.Type, w.Definition)
	}
	if !w.isAvro() {
		return resource.Digest(w.Type, resource.ValueOf(tree).JSON)
	}
	eachAvroNode(tree, func(node map[string]any) {
		delete(node, "doc")
		for _, attribute := range unversionedAttributes(node) {
			delete(node, attribute)
		}
	})
	parts := []string{w.Type, resource.ValueOf(tree).JSON}
	// The library rounds large numbers and writes 1.0 as 1, but to the broker those are different defaults.
	eachAvroNode(settingsTree([]byte(w.Definition)), func(node map[string]any) {
		if number, isNumber := node["default"].(json.Number); isNumber {
			parts = append(parts, canonicalNumber(number))
		}
	})
	return resource.Digest(parts...)
}

// canonicalNumber keeps an integer exact, and distinct from the equal decimal.
func canonicalNumber(number json.Number) string {
	if !strings.ContainsAny(string(number), ".eE") {
		return string(number)
	}
	decimal, _ := number.Float64()
	return strconv.FormatFloat(decimal, 'e', -1, 64)
}

// unversionedAttributes names the attributes of a type or field that affect how data is read, but that Avro ignores when it compares schemas.
func unversionedAttributes(node map[string]any) []string {
	if node["type"] == "enum" {
		return []string{"aliases", "default"}
	}
	return []string{"aliases"}
}

// unversioned lists the definition's unversioned attributes.
func (w schemaWire) unversioned() (found []string) {
	eachAvroNode(settingsTree([]byte(w.Definition)), func(node map[string]any) {
		for _, attribute := range unversionedAttributes(node) {
			if value := node[attribute]; value != nil {
				found = append(found, fmt.Sprint(node["name"], " ", attribute, " ", value))
			}
		}
	})
	return found
}

// eachAvroNode visits every type and field of an Avro schema that is a JSON object.
func eachAvroNode(node any, visit func(map[string]any)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			eachAvroNode(item, visit)
		}
	case map[string]any:
		visit(node)
		for _, inner := range []string{"type", "fields", "items", "values"} {
			eachAvroNode(node[inner], visit)
		}
	}
}

// summary describes a schema in one line. The fingerprint at its end distinguishes schemas that differ only in detail.
func (w schemaWire) summary() string {
	if w.Definition == "" {
		return w.Type
	}
	var outline struct {
		Name   string
		Fields []struct{ Name string }
	}
	if json.Unmarshal([]byte(w.Definition), &outline) != nil || len(outline.Fields) == 0 {
		return fmt.Sprintf("%s #%.6s", w.Type, w.fingerprint())
	}
	var fields []string
	for _, field := range outline.Fields {
		fields = append(fields, field.Name)
	}
	const maxShown = 8
	if len(fields) > maxShown {
		fields = append(fields[:maxShown], fmt.Sprintf("%d more", len(fields)-maxShown))
	}
	return fmt.Sprintf("%s %s(%s) #%.6s", w.Type, cmp.Or(outline.Name, "record"), strings.Join(fields, ", "), w.fingerprint())
}
