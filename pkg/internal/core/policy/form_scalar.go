package policy

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var (
	count = verbatim[int32]("count", Samples{Set: "5", Zero: "0", Changed: "7"}).form()
	flag  = verbatim[bool]("boolean", Samples{Set: "true", Zero: "false", Changed: "true"}).form()

	byteCount   = number[int64]("bytes", Samples{Set: "1048576", Zero: "0", Changed: "2097152"}, units.FormatBytes)
	messageSize = number[int32]("bytes", byteCount.Samples, units.FormatBytes)
	secondCount = number[int32]("seconds", Samples{Set: "60", Zero: "0", Changed: "120"}, units.FormatSeconds)

	timeToLive         = maxAge("duration, in whole seconds", time.Second, false)
	subscriptionExpiry = maxAge("duration, in whole minutes", time.Minute, true)
)

// number is the form of an integer that is sent as written and shown with its unit.
func number[W int32 | int64](unit string, samples Samples, show func(int64) string) Form {
	w := verbatim[W](unit, samples)
	w.show = func(n W) string { return show(int64(n)) }
	return w.form()
}

// nonEmptyText describes a string for which empty means unset.
func nonEmptyText(unit, set, changed string) typedForm[string] {
	w := verbatim[string](unit, Samples{Set: set, Changed: changed})
	w.normalize = nilIfZero[string]
	return w
}

// maxAge is the form of a duration that the broker counts in steps, and for which it uses 0 as "never".
// If operatorInherits is set, a -1 in the operator's dialect removes the policy instead.
func maxAge(unit string, step time.Duration, operatorInherits bool) Form {
	show := func(steps int64) string { return units.FormatSeconds(steps * int64(step/time.Second)) }
	w := typedForm[int64]{
		unit:    unit,
		samples: Samples{Set: "1h", Zero: `"0"`, Changed: "2d"},
		declare: converted(func(in *Input, field string, text manifest.Duration) *int64 {
			steps := wholeUnits(in, field, text, step)
			if valueOr(steps, 0) == units.Unlimited && (!operatorInherits || !in.Dialect.isOperator()) {
				*steps = 0
			}
			return steps
		}),
		export: func(spec reflect.Value, field string, steps int64) { put(spec, field, manifest.Duration(show(steps))) },
		show:   show,
	}
	if operatorInherits {
		w.inherit = "-1"
	}
	return w.form()
}

// wholeUnits converts a duration to a count of the broker's unit, which must fit in 32 bits. It returns nil after reporting an error.
func wholeUnits(in *Input, field string, text manifest.Duration, unit time.Duration) *int64 {
	duration, err := units.ParseDuration(string(text))
	if err != nil {
		in.fail(field, err.Message, err.Remedy)
		return nil
	}
	if duration == units.Unlimited {
		return new(int64(units.Unlimited))
	}
	whole, one := int64(duration/unit), units.FormatSeconds(int64(unit/time.Second))
	switch {
	case whole == 0 && duration > 0:
		in.fail(field, fmt.Sprintf("%s rounds to 0, because the broker counts in steps of %s", text, one), fmt.Sprintf(`write %s or more, or "0" if you mean it`, one))
		return nil
	case whole > math.MaxInt32:
		in.fail(field, fmt.Sprintf("%s is longer than the broker can store", text), `write "-1" for no limit`)
		return nil
	case duration%unit != 0:
		cut := units.FormatSeconds(whole * int64(unit/time.Second))
		in.warn(field, fmt.Sprintf("%s is cut to %s, because the broker counts in steps of %s", text, cut, one), "write "+cut)
	}
	return &whole
}

func sizeInBytes(in *Input, field string, text manifest.Quantity) *int64 {
	size, err := units.ParseSize(string(text))
	if err != nil {
		in.fail(field, err.Message, err.Remedy)
		return nil
	}
	return &size
}
