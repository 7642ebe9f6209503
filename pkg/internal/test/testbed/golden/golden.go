// Package golden checks that the stored samples of a format use all of its fields.
package golden

import (
	"maps"
	"reflect"
	"slices"
)

// NeverSet names the exported struct fields, at any depth, that are zero in all the samples.
func NeverSet[T any](samples []T) []string {
	isSet := map[string]bool{}
	visit(reflect.ValueOf(samples), isSet)
	maps.DeleteFunc(isSet, func(_ string, set bool) bool { return set })
	return slices.Sorted(maps.Keys(isSet))
}

func visit(value reflect.Value, isSet map[string]bool) {
	switch value.Kind() {
	case reflect.Pointer:
		visit(value.Elem(), isSet)
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			visit(item, isSet)
		}
	case reflect.Struct:
		for field, content := range value.Fields() {
			if field.IsExported() {
				name := value.Type().Name() + "." + field.Name
				isSet[name] = isSet[name] || !content.IsZero()
				visit(content, isSet)
			}
		}
	}
}
