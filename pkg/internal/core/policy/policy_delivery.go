package policy

import (
	"fmt"
	"reflect"

	"github.com/pulsync/pulsync/pkg/manifest"
)

// defaultTickMillis is the broker's default precision of delayed delivery.
const defaultTickMillis = 1000

type delayWire struct {
	Active   bool  `json:"active"`
	Tick     int64 `json:"tickTime"`
	MaxDelay int64 `json:"maxDeliveryDelayInMillis"`
}

var delayedDelivery = typedForm[delayWire]{
	unit:    "object, in milliseconds",
	samples: Samples{Set: "{active: true, tickTimeMillis: 500}", Zero: "{active: false}", Changed: "{active: true, maxDeliveryDelayInMillis: 60000}"},
	parts:   map[string]string{"active": "active", "tickTimeMillis": "tickTime", "maxDeliveryDelayInMillis": "maxDeliveryDelayInMillis"},
	declare: converted(declareDelay),
	export: func(spec reflect.Value, field string, w delayWire) {
		put(spec, field, manifest.DelayedDelivery{Active: &w.Active, TickTimeMillis: nilIfEqual(w.Tick, defaultTickMillis), MaxDeliveryDelayInMillis: nilIfZero(w.MaxDelay)})
	},
	show: func(w delayWire) string {
		text := fmt.Sprintf("off, tick %dms", w.Tick)
		if w.Active {
			text = fmt.Sprintf("on, tick %dms", w.Tick)
		}
		if w.MaxDelay > 0 {
			text += fmt.Sprintf(", at most %dms", w.MaxDelay)
		}
		return text
	},
}.form()

// declareDelay handles a quirk of the operator, which sends a thousandth of tickTimeMillis, and 0 if it is omitted.
func declareDelay(in *Input, field string, delay manifest.DelayedDelivery) *delayWire {
	if delay.Active == nil {
		in.fail(field+".active", "is required", "add it: true or false")
		return nil
	}
	w := delayWire{*delay.Active, valueOr(delay.TickTimeMillis, defaultTickMillis), valueOr(delay.MaxDeliveryDelayInMillis, 0)}
	switch {
	case !in.Dialect.isOperator():
	case delay.TickTimeMillis == nil:
		w.Tick = 0
	case w.Tick > 0:
		in.warn(field+".tickTimeMillis", fmt.Sprintf("%d is sent as it is, where the operator sends %d, which the broker reads as milliseconds", w.Tick, w.Tick/1000),
			fmt.Sprintf("write %d if you rely on that", w.Tick/1000))
	}
	return &w
}
