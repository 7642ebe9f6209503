package decode

import (
	"reflect"
	"strings"
	"sync"
)

// Field is a struct field as a manifest spells it.
type Field struct {
	Name string
	reflect.StructField
}

var fieldsByType sync.Map

// Fields lists a struct's fields by their JSON names, those of embedded structs included.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldsByType.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields = append(fields, Field{name, field})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// FieldNamed finds a struct's field by its JSON name.
func FieldNamed(t reflect.Type, name string) (Field, bool) {
	for _, field := range Fields(t) {
		if field.Name == name {
			return field, true
		}
	}
	return Field{}, false
}

// FieldNames lists the JSON names of a struct's fields.
func FieldNames(t reflect.Type) []string {
	var names []string
	for _, field := range Fields(t) {
		names = append(names, field.Name)
	}
	return names
}
