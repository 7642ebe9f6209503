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

var timeToLive = typedForm[int64]{
	unit:    "duration, in whole seconds",
	samples: Samples{Set: "1h", Zero: `"0"`, Changed: "2d"},
	declare: converted(func(in *Input, field string, text manifest.Duration) *int64 {
		seconds := wholeUnits(in, field, text, time.Second)
		if seconds != nil && *seconds == units.Unlimited {
			// The broker uses 0 for "never".
			*seconds = 0
		}
		return seconds
	}),
	export: func(spec reflect.Value, field string, seconds int64) {
		put(spec, field, manifest.Duration(units.FormatSeconds(seconds)))
	},
	show: units.FormatSeconds,
}.form()

var subscriptionExpiry = typedForm[int64]{
	unit:    "duration, in whole minutes",
	samples: Samples{Set: "1h", Zero: `"0"`, Changed: "2d"},
	inherit: "-1",
	declare: converted(func(in *Input, field string, text manifest.Duration) *int64 {
		minutes := wholeUnits(in, field, text, time.Minute)
		if minutes != nil && *minutes == units.Unlimited && !in.Dialect.expiryInherits {
			*minutes = 0
		}
		return minutes
	}),
	export: func(spec reflect.Value, field string, minutes int64) {
		put(spec, field, manifest.Duration(showMinutes(minutes)))
	},
	show: showMinutes,
}.form()

func showMinutes(minutes int64) string { return units.FormatSeconds(minutes * 60) }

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
