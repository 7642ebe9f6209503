package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	sizeQuotaName = "backlogQuotaSize"
	timeQuotaName = "backlogQuotaTime"
	sizeQuotaType = "destination_storage"
	timeQuotaType = "message_age"

	quotaSizeField       = "backlogQuotaLimitSize"
	quotaTimeField       = "backlogQuotaLimitTime"
	quotaTypeField       = "backlogQuotaType"
	quotaActionField     = "backlogQuotaRetentionPolicy"
	quotaTimeActionField = "backlogQuotaTimeRetentionPolicy"

	evictionAction = "consumer_backlog_eviction"
)

// quotaWire is one backlog quota. A size quota has -1 for Seconds, and a time quota has -1 for Bytes.
type quotaWire struct {
	Bytes   int64  `json:"limitSize"`
	Seconds int64  `json:"limitTime"`
	Action  string `json:"policy"`
}

var sizeQuota = typedForm[quotaWire]{
	unit:   "size in bytes",
	fields: []string{quotaSizeField, quotaActionField},
	parts:  map[string]string{quotaSizeField: "limitSize", quotaActionField: "policy"},
	samples: Samples{
		Set:     "{backlogQuotaLimitSize: 1Gi, backlogQuotaRetentionPolicy: producer_exception}",
		Zero:    `{backlogQuotaLimitSize: "0", backlogQuotaRetentionPolicy: producer_exception}`,
		Changed: "{backlogQuotaLimitSize: 2Gi, backlogQuotaRetentionPolicy: consumer_backlog_eviction}",
	},
	declare: declareSizeQuota,
	export: func(spec reflect.Value, _ string, q quotaWire) {
		put(spec, quotaSizeField, manifest.Quantity(units.FormatBytes(q.Bytes)))
		put(spec, quotaActionField, q.Action)
	},
	normalize: func(q quotaWire) *quotaWire { return &quotaWire{max(q.Bytes, -1), -1, q.Action} },
	show:      func(q quotaWire) string { return units.FormatLimit(units.FormatBytes(q.Bytes)) + ", " + q.Action },
}.form()

var timeQuota = typedForm[quotaWire]{
	unit:   "duration in whole seconds",
	fields: []string{quotaTimeField, quotaActionField, quotaTimeActionField},
	parts:  map[string]string{quotaTimeField: "limitTime", quotaActionField: "policy", quotaTimeActionField: "policy"},
	samples: Samples{
		Set:     "{backlogQuotaLimitTime: 1h, backlogQuotaRetentionPolicy: producer_exception}",
		Zero:    `{backlogQuotaLimitTime: "0", backlogQuotaRetentionPolicy: producer_exception}`,
		Changed: "{backlogQuotaLimitTime: 2h, backlogQuotaTimeRetentionPolicy: consumer_backlog_eviction}",
	},
	declare: declareTimeQuota,
	export: func(spec reflect.Value, _ string, q quotaWire) {
		put(spec, quotaTimeField, manifest.Duration(units.FormatSeconds(q.Seconds)))
		if valueOr(get[string](&Input{Spec: spec}, quotaActionField), q.Action) == q.Action {
			put(spec, quotaActionField, q.Action)
		} else {
			put(spec, quotaTimeActionField, q.Action)
		}
	},
	normalize: func(q quotaWire) *quotaWire { return &quotaWire{-1, max(q.Seconds, -1), q.Action} },
	show:      func(q quotaWire) string { return units.FormatLimit(units.FormatSeconds(q.Seconds)) + ", " + q.Action },
}.form()

// quotaType returns the only type of quota that the manifest may declare, or "" if it may declare both. The operator allows one at most.
func quotaType(in *Input) string {
	if in.Dialect.isOperator() {
		return valueOr(get[string](in, quotaTypeField), sizeQuotaType)
	}
	return in.text(quotaTypeField)
}

func declareSizeQuota(in *Input, _ string) *quotaWire {
	text, timeText := get[manifest.Quantity](in, quotaSizeField), get[manifest.Duration](in, quotaTimeField)
	hasAction, only := get[string](in, quotaActionField) != nil, quotaType(in)
	switch {
	case text != nil && only == timeQuotaType:
		in.failUnlessLenient(quotaSizeField, "has no effect, because backlogQuotaType is message_age", "remove one of the two")
	case text != nil:
		size, action := sizeInBytes(in, quotaSizeField, *text), quotaAction(in)
		if size != nil && action != "" {
			return &quotaWire{Bytes: *size, Action: action}
		}
	case only == sizeQuotaType && (timeText != nil || get[string](in, quotaTypeField) != nil):
		in.fail(quotaSizeField, "is required for a quota of type destination_storage", "add it, or set backlogQuotaType: message_age")
	case timeText == nil && only != timeQuotaType && hasAction:
		in.fail(quotaSizeField, "backlogQuotaRetentionPolicy is given without a limit", "add backlogQuotaLimitSize or backlogQuotaLimitTime")
	}
	return nil
}

func declareTimeQuota(in *Input, _ string) *quotaWire {
	text, only := get[manifest.Duration](in, quotaTimeField), quotaType(in)
	switch {
	case text == nil && (only == timeQuotaType || get[string](in, quotaTimeActionField) != nil):
		in.fail(quotaTimeField, "is required for a quota of type message_age", "add it, such as 12h")
	case text != nil && only == sizeQuotaType:
		in.failUnlessLenient(quotaTimeField, "has no effect, because the quota's type is destination_storage",
			"remove it; for both quotas, use apiVersion "+manifest.APIVersion+" without backlogQuotaType")
	case text != nil:
		seconds := wholeUnits(in, quotaTimeField, *text, time.Second)
		action := in.text(quotaTimeActionField)
		if action == "" {
			action = quotaAction(in)
		}
		if seconds == nil || action == "" {
			return nil
		}
		if *seconds == units.Unlimited && in.Dialect.isOperator() {
			in.warn(quotaTimeField, "-1 is sent as no limit, where the operator sends 0", `write "0" if you rely on that`)
		}
		return &quotaWire{Seconds: *seconds, Action: action}
	}
	return nil
}

func quotaAction(in *Input) string {
	action := in.text(quotaActionField)
	if action == "" {
		in.fail(quotaActionField, "is required with a backlog quota", "add it: producer_request_hold, producer_exception or "+evictionAction)
	}
	return action
}

// quota builds the policy for one quota type. A namespace's is read from its record, and a topic's from an endpoint that returns both types.
func quota(name string, form Form, quotaType string) *Policy {
	return &Policy{
		Name: name, Form: form, path: "backlogQuota", writeOrder: quotaOrder, impact: quotaImpacts[quotaType], preflight: checkQuota,
		query:      url.Values{"backlogQuotaType": {quotaType}},
		recordPath: []string{"backlog_quota_map", quotaType},
		bulk:       bulkAt("backLogQuotaMap", quotaType),
		read: func(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
			if t.ID.Kind == resource.Namespace {
				return p.readFromRecord(ctx, t)
			}
			query := cloneQuery(p.query)
			query.Del("backlogQuotaType")
			quotas, err := adminapi.Get[record](ctx, t.Client, p.kind.path(t.ID)+"/backlogQuotaMap", query)
			if len(quotas) > 0 && quotas[sizeQuotaType] == nil && quotas[timeQuotaType] == nil {
				return nil, adminapi.ErrBadReply
			}
			return quotas[quotaType], err
		},
	}
}

// fits applies the broker's rule: a quota must be strictly below each positive retention limit.
func (q quotaWire) fits(r retentionWire) bool {
	return (r.MiB <= 0 || q.Bytes < r.MiB*units.MiB) && (r.Minutes <= 0 || q.Seconds < r.Minutes*60)
}

// retentionFor returns the key of the retention in the same scope as a quota, and whether key is a quota's.
func retentionFor(key resource.Key) (resource.Key, bool) {
	for _, name := range []string{sizeQuotaName, timeQuotaName} {
		if scope, found := strings.CutSuffix(string(key), name); found {
			return resource.Key(scope + retentionName), true
		}
	}
	return "", false
}

func checkQuotas(id resource.ID, values resource.Values) []Conflict {
	var conflicts []Conflict
	for key, value := range values {
		retentionKey, isQuota := retentionFor(key)
		if !isQuota {
			continue
		}
		q, r := resource.Wire[quotaWire](value), resource.Wire[retentionWire](values[retentionKey])
		if q == nil || r == nil || q.fits(*r) {
			continue
		}
		conflict := Conflict{
			Severity: diag.Error, Keys: []resource.Key{key, retentionKey}, Field: quotaSizeField,
			Message: fmt.Sprintf("%s (%s) must be below retentionSize (%s)", quotaSizeField, units.FormatBytes(q.Bytes), r.size()),
			Remedy:  "lower the quota or raise retention",
		}
		if q.Seconds >= 0 {
			conflict.Field = quotaTimeField
			conflict.Message = fmt.Sprintf("%s (%s) must be below retentionTime (%s)", quotaTimeField, units.FormatSeconds(q.Seconds), r.time())
		}
		conflict.Field = strings.TrimSuffix(string(retentionKey), retentionName) + conflict.Field
		if q.Seconds >= 0 && id.Kind == resource.Namespace {
			// The broker accepts such a time quota on a namespace, so existing namespaces may have one.
			conflict.Severity = diag.Warning
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts
}

// quotaOrder places a quota's write before or after that of retention, because the broker checks each against the other.
// A quota goes first if it fits the live retention, and otherwise after retention has been raised.
func quotaOrder(edit Edit, live resource.Live) int {
	retentionKey, _ := retentionFor(edit.Key)
	q, r := resource.Wire[quotaWire](edit.After), resource.Wire[retentionWire](live.Get(retentionKey))
	// If no retention is set here, an inherited one may apply. A quota that shrinks is then safe to write first.
	was := resource.Wire[quotaWire](edit.Before)
	shrinks := q != nil && was != nil && (isTighter(q.Bytes, was.Bytes) || isTighter(q.Seconds, was.Seconds))
	if q == nil || r != nil && q.fits(*r) || r == nil && shrinks {
		return -1
	}
	return 1
}

// IsCrossChecked reports whether the broker checks a policy against others that the same run may write.
func IsCrossChecked(key resource.Key) bool {
	retentionKey, _ := retentionFor(key)
	return strings.HasSuffix(string(cmp.Or(retentionKey, key)), retentionName)
}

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

func (r retentionWire) time() string { return units.FormatSeconds(r.Minutes * 60) }
func (r retentionWire) size() string { return units.FormatBytes(r.MiB * units.MiB) }

// isTighter reports whether limit is stricter than another. A negative limit means unlimited.
func isTighter(limit, than int64) bool { return limit >= 0 && (than < 0 || limit < than) }

func declareRetention(in *Input, _ string) *retentionWire {
	timeText, sizeText := get[manifest.Duration](in, "retentionTime"), get[manifest.Quantity](in, "retentionSize")
	if timeText == nil && sizeText == nil {
		return nil
	}
	minutes := wholeUnits(in, "retentionTime", valueOr(timeText, "-1"), time.Minute)
	size := sizeInBytes(in, "retentionSize", valueOr(sizeText, "-1"))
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
