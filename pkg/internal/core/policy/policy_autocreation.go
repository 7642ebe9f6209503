package policy

import (
	"fmt"
	"reflect"

	"github.com/pulsync/pulsync/pkg/manifest"
)

type autoCreationWire struct {
	Allow      bool   `json:"allowAutoTopicCreation"`
	Type       string `json:"topicType,omitempty"`
	Partitions int32  `json:"defaultNumPartitions,omitempty"`
}

var topicAutoCreation = typedForm[autoCreationWire]{
	unit: "object",
	samples: Samples{
		Set:     "{allow: true, type: partitioned, partitions: 3}",
		Zero:    "{allow: false}",
		Changed: "{allow: true, type: non-partitioned}",
	},
	parts:   map[string]string{"allow": "allowAutoTopicCreation", "type": "topicType", "partitions": "defaultNumPartitions"},
	declare: converted(declareAutoCreation),
	export: func(spec reflect.Value, field string, w autoCreationWire) {
		put(spec, field, manifest.TopicAutoCreation{Allow: &w.Allow, Type: nilIfZero(w.Type), Partitions: nilIfZero(w.Partitions)})
	},
	show: func(w autoCreationWire) string {
		switch {
		case !w.Allow && w.Type != "":
			return "not allowed (" + w.Type + ")"
		case !w.Allow:
			return "not allowed"
		case w.Partitions > 0:
			return fmt.Sprintf("allowed, %d partitions", w.Partitions)
		}
		return "allowed, " + w.Type
	},
}.form()

func declareAutoCreation(in *Input, field string, config manifest.TopicAutoCreation) *autoCreationWire {
	w := autoCreationWire{or(config.Allow, false), or(config.Type, ""), or(config.Partitions, 0)}
	switch {
	case !w.Allow:
	case w.Type == "":
		in.fail(field+".type", "is required when allow is true", "add it: partitioned or non-partitioned")
	case w.Type == "partitioned" && w.Partitions == 0:
		in.fail(field+".partitions", "is required when type is partitioned", "add it, with 1 or more")
	case w.Type != "partitioned" && w.Partitions > 0:
		in.fail(field+".partitions", "is given although type is non-partitioned", "remove it, or set type: partitioned")
	}
	return &w
}

type autoSubscriptionWire struct {
	Allow bool `json:"allowAutoSubscriptionCreation"`
}

var autoSubscriptionCreation = sameFields[manifest.AutoSubscriptionCreation](typedForm[autoSubscriptionWire]{
	unit: "object",
	samples: Samples{
		Set: "{allowAutoSubscriptionCreation: true}", Zero: "{allowAutoSubscriptionCreation: false}", Changed: "{allowAutoSubscriptionCreation: true}",
	},
	show: func(w autoSubscriptionWire) string {
		if w.Allow {
			return "allowed"
		}
		return "not allowed"
	},
}, nil, "allowAutoSubscriptionCreation")
