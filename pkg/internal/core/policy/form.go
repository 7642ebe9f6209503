package policy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Form is a shape of value that policies share: a count, a duration, a rate.
type Form struct {
	// Unit is for the reference page.
	Unit    string
	Samples Samples

	// fields are the spec fields of a form that has several, and so ignores its policy's name.
	fields []string
	// parts maps the fields of a compound value to its keys on the wire, so that one can be excluded.
	// Those of a form with one field are relative to that field.
	parts map[string]string

	// absent is a value that a manifest may give to ask for unset.
	absent string

	declare func(in *Input, field string) resource.Value
	export  func(spec reflect.Value, field string, v resource.Value)
	// canonical re-encodes JSON so that equal values have equal text. It may find that the JSON means unset.
	canonical func(raw []byte) (resource.Value, error)
	show      func(v resource.Value) string
	// equal replaces comparing the canonical text.
	equal func(declared, live resource.Value) bool
	// caveat tells how a live value that counts as equal still differs, if it does, and what to declare instead.
	caveat func(declared, live resource.Value) (text, remedy string)
	redact func(v resource.Value) resource.Value
}

// Samples are YAML values that the conformance test takes a policy through.
// For a form with several fields each is a mapping of them.
type Samples struct {
	Set, Changed string
	// Zero is empty where zero or false is not legal.
	Zero string
}

// Snippet turns one of the policy's samples into a YAML flow mapping of spec fields.
func (p *Policy) Snippet(sample string) string {
	if p.Form.fields == nil {
		sample = "{" + p.fieldName() + ": " + sample + "}"
	}
	if p.scope != "" {
		sample = "{" + p.scope + ": " + sample + "}"
	}
	return sample
}

// with gives a form other samples.
func (f Form) with(samples Samples) Form {
	f.Samples = samples
	return f
}

// InheritAsUnset turns a value that asks for the inherited one into unset.
func (p *Policy) InheritAsUnset(v resource.Value) resource.Value {
	if v.IsSet() && v.JSON == p.Form.absent {
		return resource.Value{}
	}
	return v
}

// Caveat tells how a live value differs from the declared one although no write could bring it closer. It is empty if it does not.
func (p *Policy) Caveat(declared, live resource.Value) (text, remedy string) {
	if p.Form.caveat == nil {
		return "", ""
	}
	return p.Form.caveat(declared, live)
}

// family is the form of a map whose items have the given form, and type F in a manifest.
func family[F, W any](item wire[W], declare func(in *Input, field, key string, value F) *W, export func(W) F) Form {
	form := item.form()
	form.declare = func(in *Input, field string) resource.Value {
		declared, items := or(get[map[string]F](in, field), nil), map[string]*W{}
		for _, key := range slices.Sorted(maps.Keys(declared)) {
			items[key] = declare(in, decode.Join(field, key), key, declared[key])
		}
		return resource.ValueOf(items)
	}
	form.export = func(spec reflect.Value, field string, v resource.Value) {
		items := map[string]F{}
		for key, value := range *resource.Wire[map[string]W](v) {
			items[key] = export(value)
		}
		put(spec, field, items)
	}
	return form
}

// wire is the typed description of a form whose values have type W in the admin API.
type wire[W any] struct {
	unit    string
	samples Samples
	fields  []string
	parts   map[string]string

	// declare gives nil if the fields are omitted or at fault.
	declare func(in *Input, field string) *W
	export  func(spec reflect.Value, field string, w W)
	// tidy normalises a value, and gives nil for one that means unset.
	tidy func(w W) *W
	show func(w W) string

	absent string
	equal  func(declared, live resource.Value) bool
	caveat func(declared, live resource.Value) (text, remedy string)
}

func (w wire[W]) form() Form {
	form := Form{Unit: w.unit, Samples: w.samples, fields: w.fields, parts: w.parts, absent: w.absent, equal: w.equal, caveat: w.caveat}
	form.canonical = func(raw []byte) (resource.Value, error) {
		value := new(W)
		if err := json.Unmarshal(raw, value); err != nil {
			return resource.Value{}, err
		}
		if isForeign(raw, reflect.TypeFor[W]()) {
			return resource.Value{}, adminapi.ErrBadReply
		}
		if w.tidy != nil {
			value = w.tidy(*value)
		}
		return optional(value), nil
	}
	if w.declare != nil {
		form.declare = func(in *Input, field string) resource.Value { return optional(w.declare(in, field)) }
	}
	if w.export != nil {
		form.export = func(spec reflect.Value, field string, v resource.Value) {
			w.export(spec, field, *resource.Wire[W](v))
		}
	}
	if w.show != nil {
		form.show = func(v resource.Value) string {
			if value := resource.Wire[W](v); value != nil {
				return w.show(*value)
			}
			return v.JSON
		}
	}
	return form
}

// isForeign reports whether a JSON object has keys, and none that the struct knows. It would decode as zeros.
func isForeign(raw []byte, wire reflect.Type) bool {
	var object record
	if wire.Kind() != reflect.Struct || json.Unmarshal(raw, &object) != nil || len(object) == 0 {
		return false
	}
	return !slices.ContainsFunc(decode.Fields(wire), func(field decode.Field) bool { return object[field.Name] != nil })
}

// sameNames lists parts that manifests and the broker spell alike.
func sameNames(fields ...string) map[string]string {
	parts := map[string]string{}
	for _, field := range fields {
		parts[field] = field
	}
	return parts
}

// verbatim describes a field that goes to the broker as it is written.
func verbatim[W any](unit string, samples Samples) wire[W] {
	return wire[W]{unit: unit, samples: samples, declare: get[W], export: put[W]}
}

// checked adds a check of the declared value, which reports problems to in.
func (w wire[W]) checked(check func(in *Input, field string, value W)) wire[W] {
	declare := w.declare
	w.declare = func(in *Input, field string) *W {
		value := declare(in, field)
		if value != nil {
			check(in, field, *value)
		}
		return value
	}
	return w
}

// converted builds a declare function for one field of type F.
func converted[F, W any](convert func(in *Input, field string, value F) *W) func(*Input, string) *W {
	return func(in *Input, field string) *W {
		if value := get[F](in, field); value != nil {
			return convert(in, field, *value)
		}
		return nil
	}
}

// showJSON spells a value that has no units.
func showJSON(v resource.Value) string {
	if text := resource.Wire[string](v); text != nil && *text != "" {
		return *text
	}
	var shown []string
	if items := resource.Wire[[]json.RawMessage](v); items != nil {
		for _, item := range *items {
			shown = append(shown, showJSON(resource.Value{JSON: string(item)}))
		}
		return "[" + strings.Join(shown, ", ") + "]"
	}
	if object := resource.Wire[record](v); object != nil {
		for _, key := range slices.Sorted(maps.Keys(*object)) {
			shown = append(shown, key+": "+showJSON(resource.Value{JSON: string((*object)[key])}))
		}
		return "{" + strings.Join(shown, ", ") + "}"
	}
	return v.JSON
}

// or returns what an optional field holds, or a default.
func or[F any](field *F, fallback F) F {
	if field == nil {
		return fallback
	}
	return *field
}

// unless gives nil for the usual value, which leaves a default out of an export.
func unless[F comparable](value, usual F) *F {
	if value == usual {
		return nil
	}
	return &value
}

func nonZero[F comparable](value F) *F { return unless(value, *new(F)) }

func optional[W any](w *W) resource.Value {
	if w == nil {
		return resource.Value{}
	}
	return resource.ValueOf(*w)
}
