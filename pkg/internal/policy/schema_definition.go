package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// isAvro reports whether the definition is an Avro schema, whatever the encoding of the messages.
func (w schemaWire) isAvro() bool {
	return w.Type == "AVRO" || w.Type == "JSON" || w.Type == "PROTOBUF"
}

// fingerprint is equal for schemas that the broker takes for the same. Avro's own would miss a changed default.
func (w schemaWire) fingerprint() string {
	definition := []byte(w.Definition)
	if w.isAvro() {
		// The library spells names and types in one way. What it is too strict for still compares as JSON.
		if parsed, err := avro.ParseWithCache(w.Definition, "", &avro.SchemaCache{}); err == nil {
			if spelt, err := json.Marshal(parsed); err == nil {
				definition = spelt
			}
		}
	}
	var tree any
	if json.Unmarshal(definition, &tree) != nil {
		return resource.Digest(w.Type, w.Definition)
	}
	if w.isAvro() {
		dropRemarks(tree)
	}
	return resource.Digest(w.Type, resource.ValueOf(tree).JSON)
}

// dropRemarks removes what Avro leaves out when it compares schemas.
func dropRemarks(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			dropRemarks(item)
		}
	case map[string]any:
		delete(node, "doc")
		delete(node, "aliases")
		if node["type"] == "enum" {
			delete(node, "default")
		}
		for _, inner := range []string{"type", "fields", "items", "values"} {
			dropRemarks(node[inner])
		}
	}
}

// summary spells a schema in one line. Its fingerprint tells apart those that differ in detail.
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
	const mostShown = 8
	if len(fields) > mostShown {
		fields = append(fields[:mostShown], fmt.Sprintf("%d more", len(fields)-mostShown))
	}
	return fmt.Sprintf("%s %s(%s) #%.6s", w.Type, cmp.Or(outline.Name, "record"), strings.Join(fields, ", "), w.fingerprint())
}
