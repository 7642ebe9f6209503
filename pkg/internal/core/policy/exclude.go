package policy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/fieldpath"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Exclude adds to into the policies, or parts of policies, that a path such as spec.retentionTime names.
func (k *Kind) Exclude(path fieldpath.Path, into resource.Exclusions) error {
	if path[0] != "spec" {
		return fmt.Errorf("%s is not below spec; write spec.%[1]s", path)
	}
	if err := checkPath(k.Spec, path, 1); err != nil {
		return err
	}
	matched := false
	for _, p := range k.Policies {
		for _, field := range p.Fields() {
			matched = p.exclude(strings.Split(field, "."), path[1:], into) || matched
		}
	}
	if !matched {
		return fmt.Errorf("%s is not a policy, or a part of one that can be left alone; exclude a whole policy", path)
	}
	return nil
}

// checkPath verifies that each step of a path is a field. It stops at the first type that is not a struct.
func checkPath(t reflect.Type, path fieldpath.Path, at int) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if at == len(path) || t.Kind() != reflect.Struct {
		return nil
	}
	field, known := decode.FieldNamed(t, path[at])
	if !known {
		return fmt.Errorf("%s matches no field; %s", path, diag.Suggest(path[at], decode.FieldNames(t)))
	}
	return checkPath(field.Type, path, at+1)
}

func (p *Policy) exclude(field, path []string, into resource.Exclusions) bool {
	shared := min(len(field), len(path))
	if !slices.Equal(field[:shared], path[:shared]) {
		return false
	}
	key, below := resource.Key(p.Name), path[shared:]
	if p.Form.fields != nil && len(path) >= len(field) {
		// The parts of a form with several fields are keyed by paths that start with the field's name.
		below = append([]string{field[len(field)-1]}, below...)
	}
	wireKey, isPart := p.Form.parts[strings.Join(below, ".")]
	switch {
	case len(below) == 0:
		into.Add(key)
	case p.Family:
		into.Add(resource.KeyOf(p.Name, strings.Join(below, ".")))
	case isPart && !p.CreateOnly && !p.WriteOnly:
		into.Add(key, wireKey)
		if len(into[key]) == len(slices.Compact(slices.Sorted(maps.Values(p.Form.parts)))) {
			into.Add(key)
		}
	case p.Form.fields != nil && len(below) == 1:
		into.Add(key)
	default:
		return false
	}
	return true
}

// WithPartsFrom returns the declared value with the named parts copied from another value.
func (p *Policy) WithPartsFrom(declared resource.Value, parts []string, from resource.Value) resource.Value {
	merged, other := valueOr(resource.Wire[record](declared), record{}), decoded[record](from)
	for _, part := range parts {
		merged.put(rawValue(other[part]), part)
	}
	value, err := p.Form.canonical(encode(merged))
	if err != nil || !value.IsSet() {
		return resource.ValueOf(merged)
	}
	return value
}
