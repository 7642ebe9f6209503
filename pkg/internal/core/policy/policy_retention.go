package policy

import (
	"fmt"
	"reflect"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const retentionName = "retention"

type retentionWire struct {
	Minutes int64 `json:"retentionTimeInMinutes"`
	MiB     int64 `json:"retentionSizeInMB"`
}

var retention = typedForm[retentionWire]{
	unit:   "duration in whole minutes; size in whole MiB",
	fields: []string{"retentionTime", "retentionSize"},
	parts:  map[string]string{"retentionTime": "retentionTimeInMinutes", "retentionSize": "retentionSizeInMB"},
	samples: Samples{
		Set:     "{retentionTime: 7d, retentionSize: 10Gi}",
		Zero:    `{retentionTime: "0", retentionSize: "0"}`,
		Changed: `{retentionTime: "-1", retentionSize: "-1"}`,
	},
	declare: declareRetention,
	export: func(spec reflect.Value, _ string, r retentionWire) {
		put(spec, "retentionTime", manifest.Duration(r.time()))
		put(spec, "retentionSize", manifest.Quantity(r.size()))
	},
	show: func(r retentionWire) string { return units.FormatLimit(r.time()) + ", " + units.FormatLimit(r.size()) },
}.form()

var retentionImpact = &impact{
	limits: limitsOf(func(r retentionWire) limits {
		if r.Minutes == 0 || r.MiB == 0 {
			return limits{retainedAge: 0, retainedBytes: 0}
		}
		return limits{retainedAge: r.Minutes * 60, retainedBytes: r.MiB * units.MiB}
	}),
	strictest: limits{retainedAge: 0, retainedBytes: 0},
	brokerDefault: func(s Settings) resource.Value {
		return resource.ValueOf(retentionWire{Minutes: s.number("defaultRetentionTimeInMinutes"), MiB: s.number("defaultRetentionSizeInMB")})
	},
}

func (r retentionWire) time() string { return units.FormatSeconds(r.Minutes * 60) }
func (r retentionWire) size() string { return units.FormatBytes(r.MiB * units.MiB) }

// isTighter reports whether limit is stricter than another. A negative limit means unlimited.
func isTighter(limit, than int64) bool { return limit >= 0 && (than < 0 || limit < than) }

func declareRetention(in *Input, _ string) *retentionWire {
	timeText, sizeText := get[manifest.Duration](in, "retentionTime"), get[manifest.Quantity](in, "retentionSize")
	if timeText == nil && sizeText == nil {
		return nil
	}
	minutes := wholeUnits(in, "retentionTime", or(timeText, "-1"), time.Minute)
	size := sizeInBytes(in, "retentionSize", or(sizeText, "-1"))
	if minutes == nil || size == nil {
		return nil
	}
	r := retentionWire{Minutes: *minutes, MiB: *size}
	if unit := in.Dialect.retentionUnit; *size > 0 {
		r.MiB = (*size + unit - 1) / unit
		if *size < unit {
			in.failUnlessLenient("retentionSize", fmt.Sprintf("%s is less than the 1Mi that the broker counts in", *sizeText), "give a unit, such as 500Mi or 10Gi")
		}
	}
	if (r.Minutes == 0) != (r.MiB == 0) {
		field := "retentionTime"
		if r.MiB == 0 {
			field = "retentionSize"
		}
		in.fail(field, "retentionTime and retentionSize must both be 0, or neither", `write "0" for both to keep nothing, or "-1" for no limit`)
		return nil
	}
	return &r
}
