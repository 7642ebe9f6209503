package decode

import (
	"reflect"
	"strings"
	"sync"
)

// Field is a struct field and its name in a manifest.
type Field struct {
	Name string
	reflect.StructField
}

type structFields struct {
	all      []Field
	byName   map[string]*Field
	required []Field
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) *structFields {
	if cached, ok := fieldsByType.Load(t); ok {
		return cached.(*structFields)
	}
	fields := &structFields{byName: map[string]*Field{}}
	for _, visible := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(visible.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		field := Field{name, visible}
		fields.all = append(fields.all, field)
		if fields.byName[name] == nil {
			fields.byName[name] = &field
		}
		if field.Tag.Get("required") == "true" {
			fields.required = append(fields.required, field)
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// Fields lists a struct's fields by their JSON names, those of embedded structs included.
func Fields(t reflect.Type) []Field { return fieldsOf(t).all }

// FieldNamed finds a struct's field by its JSON name.
func FieldNamed(t reflect.Type, name string) (Field, bool) {
	if field := fieldsOf(t).byName[name]; field != nil {
		return *field, true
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
