package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// A rate is always sent whole, because the broker would fill a missing period with 0.
type (
	dispatchWire struct {
		Messages int32 `json:"dispatchThrottlingRateInMsg"`
		Bytes    int64 `json:"dispatchThrottlingRateInByte"`
		Period   int32 `json:"ratePeriodInSecond"`
		Relative bool  `json:"relativeToPublishRate"`
	}
	publishWire struct {
		Messages int32 `json:"publishThrottlingRateInMsg"`
		Bytes    int64 `json:"publishThrottlingRateInByte"`
	}
	subscribeWire struct {
		Attempts int32 `json:"subscribeThrottlingRatePerConsumer"`
		Period   int32 `json:"ratePeriodInSecond"`
	}
)

// The operator sends these values for an omitted limit, and so does its dialect here. Both mean unlimited.
const (
	namespaceUnlimited = units.Unlimited
	topicUnlimited     = 0
)

var unlimitedDispatch = dispatchWire{Messages: units.Unlimited, Bytes: units.Unlimited, Period: 1}

func showRate(messages int32, bytes int64, period int32) string {
	var limits []string
	if messages >= 0 {
		limits = append(limits, fmt.Sprintf("%d messages", messages))
	}
	if bytes >= 0 {
		limits = append(limits, units.FormatBytes(bytes)+" bytes")
	}
	if limits == nil {
		limits = []string{"no limit"}
	}
	return strings.Join(limits, ", ") + " per " + units.FormatSeconds(int64(period))
}

func (w dispatchWire) String() string {
	if w.Relative {
		return showRate(w.Messages, w.Bytes, w.Period) + " above the publish rate"
	}
	return showRate(w.Messages, w.Bytes, w.Period)
}

func dispatchRate(operatorLimit int32) Form {
	return sameFields[manifest.DispatchRate](typedForm[dispatchWire]{
		unit: "messages and bytes per period",
		samples: Samples{
			Set:     "{dispatchThrottlingRateInMsg: 100}",
			Zero:    "{dispatchThrottlingRateInMsg: 0, dispatchThrottlingRateInByte: 0}",
			Changed: "{dispatchThrottlingRateInByte: 1048576, ratePeriodInSecond: 10, relativeToPublishRate: true}",
		},
		show: dispatchWire.String,
	}, byDialect(unlimitedDispatch, dispatchWire{Messages: operatorLimit, Bytes: int64(operatorLimit), Period: 1}))
}

func byDialect[W any](native, operator W) func(Dialect) W {
	return func(d Dialect) W {
		if d.isOperator() {
			return operator
		}
		return native
	}
}

func publishRate(operatorLimit int32) Form {
	return sameFields[manifest.PublishRate](typedForm[publishWire]{
		unit: "messages and bytes per second",
		samples: Samples{
			Set:     "{publishThrottlingRateInMsg: 100}",
			Zero:    "{publishThrottlingRateInMsg: 0, publishThrottlingRateInByte: 0}",
			Changed: "{publishThrottlingRateInByte: 1048576}",
		},
		show: func(w publishWire) string { return showRate(w.Messages, w.Bytes, 1) },
	}, byDialect(publishWire{units.Unlimited, units.Unlimited}, publishWire{operatorLimit, int64(operatorLimit)}))
}

var subscribeRate = sameFields[manifest.SubscribeRate](typedForm[subscribeWire]{
	unit: "attempts per period",
	samples: Samples{
		Set:     "{subscribeThrottlingRatePerConsumer: 10}",
		Zero:    "{subscribeThrottlingRatePerConsumer: 0}",
		Changed: "{subscribeThrottlingRatePerConsumer: 20, ratePeriodInSecond: 60}",
	},
	show: func(w subscribeWire) string {
		return units.FormatLimit(fmt.Sprint(w.Attempts)) + " per " + units.FormatSeconds(int64(w.Period))
	},
}, func(Dialect) subscribeWire { return subscribeWire{Attempts: units.Unlimited, Period: 30} }, "subscribeThrottlingRatePerConsumer")

var subscriptionRates = family(typedForm[dispatchWire]{
	unit: "messages and bytes per period, by subscription",
	samples: Samples{
		Set:     `{billing: {dispatchThrottlingRateInMsg: 100}, "a/b c+d": {dispatchThrottlingRateInMsg: 5}}`,
		Changed: "{billing: {dispatchThrottlingRateInByte: 1048576, ratePeriodInSecond: 10}}",
	},
	show: dispatchWire.String,
}, declareSubscriptionRate, func(w dispatchWire) manifest.DispatchRate {
	return withoutDefaults[manifest.DispatchRate](w, unlimitedDispatch)
})

func declareSubscriptionRate(in *Input, field, subscription string, rate manifest.DispatchRate) *dispatchWire {
	w := withDefaults(rate, unlimitedDispatch)
	switch {
	case !isPrintableName(subscription):
		in.fail(field, fmt.Sprintf("%q cannot be a subscription's name", subscription), "remove control characters and spaces around it")
	case w.Messages <= 0 && w.Bytes <= 0:
		in.fail(field, "the broker ignores a subscription's rate that has no limit", "give a limit above 0, or remove it")
	}
	return w
}

// readSubscriptionRates reads the rates of the declared and recorded subscriptions, because the broker cannot list the rates.
// For an undeclared topic, or in authoritative mode, it also tries every existing subscription.
func readSubscriptionRates(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	var subscriptions []string
	for _, key := range t.keysOf(p) {
		subscriptions = append(subscriptions, key.Item())
	}
	if t.Declared == nil || t.Declared.Mode == resource.Authoritative {
		existing, err := adminapi.Get[[]string](ctx, t.Client, topicPath(t.ID)+"/subscriptions", nil)
		if err != nil && !adminapi.IsAbsent(err) {
			return nil, err
		}
		subscriptions = append(subscriptions, existing...)
	}
	rates := record{}
	for _, subscription := range subscriptions {
		rate, err := t.Client.Do(ctx, p.request(http.MethodGet, t, subscription))
		switch {
		case err != nil:
			return nil, err
		case isEmpty(rate):
		case !json.Valid(rate):
			return nil, adminapi.ErrBadReply
		default:
			rates[subscription] = rate
		}
	}
	return json.Marshal(rates)
}
