package policy

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var byteCount = func() Form {
	w := verbatim[int64]("bytes", Samples{Set: "1048576", Zero: "0", Changed: "2097152"})
	w.show = units.Bytes
	return w.form()
}()

var (
	count = verbatim[int32]("count", Samples{Set: "5", Zero: "0", Changed: "7"}).form()
	flag  = verbatim[bool]("boolean", Samples{Set: "true", Zero: "false", Changed: "true"}).form()
)

var secondCount = func() Form {
	w := verbatim[int32]("seconds", Samples{Set: "60", Zero: "0", Changed: "120"})
	w.show = func(seconds int32) string { return units.Seconds(int64(seconds)) }
	return w.form()
}()

var messageSize = func() Form {
	w := verbatim[int32]("bytes", byteCount.Samples)
	w.show = func(size int32) string { return units.Bytes(int64(size)) }
	return w.form()
}()

// names is a list that compares as a set.
func names(samples Samples) wire[[]string] {
	w := verbatim[[]string]("set of names", samples)
	w.declare = converted(func(in *Input, field string, list []string) *[]string {
		for i, name := range list {
			if name == "" || name != strings.TrimSpace(name) {
				in.fail(fmt.Sprintf("%s[%d]", field, i), fmt.Sprintf("%q is empty or has spaces around it", name), "remove them")
			}
		}
		return &list
	})
	w.tidy = func(list []string) *[]string {
		return new(append([]string{}, slices.Compact(slices.Sorted(slices.Values(list)))...))
	}
	return w
}

// nonEmptyNames is names where the broker refuses an empty list, or takes it for unset.
func nonEmptyNames(samples Samples) wire[[]string] {
	w := names(samples)
	declare, tidy := w.declare, w.tidy
	w.declare = func(in *Input, field string) *[]string {
		list := declare(in, field)
		if list != nil && len(*list) == 0 {
			in.frown(field, "an empty list cannot be stored", "name at least one, or remove the line")
		}
		return list
	}
	w.tidy = func(list []string) *[]string {
		if len(list) == 0 {
			return nil
		}
		return tidy(list)
	}
	return w
}

var timeToLive = wire[int64]{
	unit:    "duration, in whole seconds",
	samples: Samples{Set: "1h", Zero: `"0"`, Changed: "2d"},
	declare: converted(func(in *Input, field string, text manifest.Duration) *int64 {
		seconds := wholeUnits(in, field, text, time.Second)
		if seconds != nil && *seconds == units.Unlimited {
			// The broker spells "never" as 0.
			*seconds = 0
		}
		return seconds
	}),
	export: func(spec reflect.Value, field string, seconds int64) {
		put(spec, field, manifest.Duration(units.Seconds(seconds)))
	},
	show: units.Seconds,
}.form()

var subscriptionExpiry = func() Form {
	spell := func(minutes int64) string { return units.Seconds(minutes * 60) }
	form := wire[int64]{
		unit:    "duration, in whole minutes",
		samples: Samples{Set: "1h", Zero: `"0"`, Changed: "2d"},
		declare: converted(func(in *Input, field string, text manifest.Duration) *int64 {
			minutes := wholeUnits(in, field, text, time.Minute)
			if minutes != nil && *minutes == units.Unlimited && !in.Dialect.expiryInherits {
				*minutes = 0
			}
			return minutes
		}),
		export: func(spec reflect.Value, field string, minutes int64) {
			put(spec, field, manifest.Duration(spell(minutes)))
		},
		show: spell,
	}.form()
	form.absent = "-1"
	return form
}()

// wholeUnits converts a duration to the broker's unit, which it keeps in 32 bits.
func wholeUnits(in *Input, field string, text manifest.Duration, unit time.Duration) *int64 {
	duration, err := units.ParseDuration(string(text))
	if err != nil {
		in.fail(field, err.Message, err.Remedy)
		return nil
	}
	if duration == units.Unlimited {
		return new(int64(units.Unlimited))
	}
	whole, one := int64(duration/unit), units.Seconds(int64(unit/time.Second))
	switch {
	case whole == 0 && duration > 0:
		in.fail(field, fmt.Sprintf("%s rounds to 0, because the broker counts in steps of %s", text, one), fmt.Sprintf(`write %s or more, or "0" if you mean it`, one))
		return nil
	case whole > math.MaxInt32:
		in.fail(field, fmt.Sprintf("%s is longer than the broker can store", text), `write "-1" for no limit`)
		return nil
	case duration%unit != 0:
		cut := units.Seconds(whole * int64(unit/time.Second))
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
