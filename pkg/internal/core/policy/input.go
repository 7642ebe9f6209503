package policy

import (
	"reflect"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// Dialect holds every difference between the two API groups.
type Dialect struct {
	APIVersion  string
	DefaultMode resource.Mode
	// Lenient makes a warning of what the operator lets pass, such as an unknown field.
	Lenient bool
	// CleansUpData makes deletion the default for kinds that hold data too.
	CleansUpData bool

	// retentionUnit is how many bytes of retentionSize make one of Pulsar's MB.
	retentionUnit int64
	// oneQuota means that a manifest gives one backlog quota at most.
	oneQuota bool
	// zeroTopicRates means that a topic's rate has 0 for an omitted limit, not -1. Both are no limit.
	zeroTopicRates bool
	// expiryInherits means that a subscriptionExpirationTime of -1 removes the policy.
	expiryInherits bool
	// ticksInSeconds means that the operator sends a thousandth of tickTimeMillis, and 0 if it is omitted.
	ticksInSeconds bool
}

// The dialects.
var (
	Native   = Dialect{APIVersion: manifest.APIVersion, DefaultMode: resource.Owned, retentionUnit: units.MiB}
	Operator = Dialect{
		APIVersion: manifest.OperatorAPIVersion, DefaultMode: resource.Operator,
		Lenient: true, CleansUpData: true, retentionUnit: 1_000_000, oneQuota: true,
		zeroTopicRates: true, expiryInherits: true, ticksInSeconds: true,
	}
)

// Input is one manifest's spec on its way to becoming values.
type Input struct {
	// Spec is an addressable struct of the kind's spec type.
	Spec    reflect.Value
	Dialect Dialect
	// Report takes a field's path below spec.
	Report func(severity diag.Severity, field, message, remedy string)
	Resolver
	// Content receives the ways to read what values give only the digest of. It becomes Declared.Content.
	Content map[resource.Key]func() ([]byte, error)
}

func (in *Input) fail(field, message, remedy string) { in.Report(diag.Error, field, message, remedy) }

func (in *Input) warn(field, message, remedy string) { in.Report(diag.Warning, field, message, remedy) }

// frown reports what is an error in our group but works, after a fashion, under the operator.
func (in *Input) frown(field, message, remedy string) {
	if in.Dialect.Lenient {
		in.warn(field, message, remedy)
	} else {
		in.fail(field, message, remedy)
	}
}

// within narrows the input to one object of the spec. It gives nil if that is omitted.
func (in *Input) within(scope string) *Input {
	if scope == "" {
		return in
	}
	object := fieldOf(in.Spec, scope, false)
	if !object.IsValid() || object.IsNil() {
		return nil
	}
	inner := *in
	inner.Spec = object.Elem()
	inner.Report = func(severity diag.Severity, field, message, remedy string) {
		in.Report(severity, scope+"."+field, message, remedy)
	}
	return &inner
}

// fieldOf walks a dotted path. An omitted object on the way is created, or gives an invalid Value.
func fieldOf(spec reflect.Value, path string, create bool) reflect.Value {
	for name := range strings.SplitSeq(path, ".") {
		if spec.Kind() == reflect.Pointer {
			if spec.IsNil() && !create {
				return reflect.Value{}
			}
			if spec.IsNil() {
				spec.Set(reflect.New(spec.Type().Elem()))
			}
			spec = spec.Elem()
		}
		field, ok := decode.FieldNamed(spec.Type(), name)
		if !ok {
			panic("policy: " + spec.Type().String() + " has no field " + name)
		}
		spec = spec.FieldByIndex(field.Index)
	}
	return spec
}

// get returns a spec field, or nil if it is omitted.
func get[F any](in *Input, path string) *F {
	field := fieldOf(in.Spec, path, false)
	switch {
	case !field.IsValid() || field.IsZero():
		return nil
	case field.Kind() == reflect.Pointer:
		return field.Interface().(*F)
	}
	return field.Addr().Interface().(*F)
}

// put fills a spec field.
func put[F any](spec reflect.Value, path string, value F) {
	if field := fieldOf(spec, path, true); field.Kind() == reflect.Pointer {
		field.Set(reflect.ValueOf(&value))
	} else {
		field.Set(reflect.ValueOf(value))
	}
}

// Declare converts a policy's fields to values. It gives none if they are omitted or at fault.
func (p *Policy) Declare(in *Input) resource.Values {
	if in = in.within(p.scope); in == nil || p.Form.declare == nil {
		return nil
	}
	value := p.Form.declare(in, p.fieldName())
	if !value.IsSet() {
		return nil
	}
	values, _ := p.parse([]byte(value.JSON))
	return values
}
