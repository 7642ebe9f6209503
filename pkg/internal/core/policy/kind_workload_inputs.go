package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	inputsName             = "inputs"
	consumerPropertiesName = "consumerProperties"
	inputSpecsKey          = "inputSpecs"
)

// inputSet is how the worker stores all the fields that name inputs. Its keys are full topic names, or patterns as written.
type inputSet map[string]manifest.ConsumerConfig

// inputFields names the input fields that functions and sinks call differently.
type inputFields struct {
	serdes, schemas string
	isSink          bool
}

var (
	functionInputs = inputFields{serdes: "customSerdeInputs", schemas: "customSchemaInputs"}
	sinkInputs     = inputFields{serdes: "topicToSerdeClassName", schemas: "topicToSchemaType", isSink: true}
)

func (f inputFields) policy() *Policy {
	w := typedForm[inputSet]{
		unit: "topics, with their consumers' settings",
		samples: Samples{
			Set:     "{inputSpecs: {acme/orders/in: {receiverQueueSize: 5, poolMessages: true}}}",
			Zero:    "{inputSpecs: {acme/orders/in: {receiverQueueSize: 0}}}",
			Changed: "{" + f.schemas + ": {acme/orders/in: STRING}}",
		},
		fields:    []string{inputsName, "topicsPattern", inputSpecsKey, f.serdes, f.schemas},
		declare:   func(in *Input, _ string) *inputSet { return new(f.merge(in)) },
		normalize: f.normalize, export: exportInputs, show: inputSet.String, equal: sameSettings,
	}
	if f.isSink {
		w.fields = append(w.fields, "topicToSchemaProperties")
	}
	form := withSecrets(w.form(), masking(func(set *inputSet) {
		for _, consumer := range *set {
			maskCrypto(consumer.CryptoConfig)
		}
	}))
	return &Policy{Name: inputsName, Form: form, recordPath: []string{inputSpecsKey}, writtenWithRecord: true, NotRemovableReason: "a function or sink needs its inputs", Allows: checkSameInputTopics}
}

// consumerProperties builds a write-only policy for the one part of a function's inputs that the worker does not return.
func (f inputFields) consumerProperties() *Policy {
	type byTopic = map[string]map[string]string
	w := typedForm[byTopic]{
		unit: "properties, by input topic", fields: []string{inputSpecsKey},
		samples: Samples{
			Set:     "{inputSpecs: {acme/orders/in: {consumerProperties: {team: a}}}}",
			Changed: "{inputSpecs: {acme/orders/in: {consumerProperties: {team: b}}}}",
		},
		declare: func(in *Input, _ string) *byTopic {
			// The inputs policy already reports the problems in these fields.
			quiet := *in
			quiet.Report = func(diag.Severity, string, string, string) {}
			properties := byTopic{}
			for name, consumer := range f.merge(&quiet) {
				if len(consumer.ConsumerProperties) > 0 {
					properties[name] = consumer.ConsumerProperties
				}
			}
			if len(properties) == 0 {
				return nil
			}
			return &properties
		},
	}
	return &Policy{Name: consumerPropertiesName, Form: w.form(), WriteOnly: true, OmissionRemoves: true, writtenWithRecord: true}
}

// merge combines the input fields as the worker does: for the same topic, a later field replaces the settings of an earlier one.
func (f inputFields) merge(in *Input) inputSet {
	set := inputSet{}
	add := func(field, name string, consumer manifest.ConsumerConfig) {
		if consumer.SchemaType != "" && consumer.SerdeClassName != "" {
			in.fail(field, "has both schemaType and serdeClassName", "keep one of them")
		}
		if f.isSink && len(consumer.SchemaProperties) > 0 {
			in.warn(decode.Join(field, "schemaProperties"), "has no effect, because the worker drops a sink's", "remove it")
		}
		if !consumer.RegexPattern {
			name = workloadTopic(in, field, name)
		} else if !IsNamespaceName(resource.ID{Name: resource.FullTopic(name)}.Namespace()) {
			in.fail(field, fmt.Sprintf("%q does not name one namespace", name), "write persistent://tenant/namespace/ before the expression")
		}
		if name != "" {
			set[name] = consumer
		}
	}
	for i, name := range getOrZero[[]string](in, inputsName) {
		add(fmt.Sprintf("%s[%d]", inputsName, i), name, manifest.ConsumerConfig{})
	}
	if pattern := in.text("topicsPattern"); pattern != "" {
		add("topicsPattern", pattern, manifest.ConsumerConfig{RegexPattern: true})
	}
	for _, field := range []string{f.serdes, f.schemas} {
		texts := getOrZero[map[string]string](in, field)
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			var consumer manifest.ConsumerConfig
			switch text := texts[name]; {
			case field == f.serdes:
				consumer.SerdeClassName = text
			case !strings.HasPrefix(strings.TrimSpace(text), "{"):
				consumer.SchemaType = text
			case json.Unmarshal([]byte(text), &consumer) != nil:
				in.fail(decode.Join(field, name), "is not a consumer's settings in JSON", "write them under inputSpecs")
			}
			add(decode.Join(field, name), name, consumer)
		}
	}
	specs := getOrZero[map[string]manifest.ConsumerConfig](in, inputSpecsKey)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		add(decode.Join(inputSpecsKey, name), name, specs[name])
	}
	if f.isSink && len(getOrZero[map[string]string](in, "topicToSchemaProperties")) > 0 {
		in.warn("topicToSchemaProperties", "has no effect, because the worker drops it", "remove it")
	}
	return set
}

// normalize drops the settings that the worker does not return, and expands topic names.
func (f inputFields) normalize(set inputSet) *inputSet {
	if len(set) == 0 {
		return nil
	}
	normalized := inputSet{}
	for name, consumer := range set {
		if f.isSink {
			consumer.SchemaProperties = nil
		} else {
			consumer.ConsumerProperties = nil
		}
		normalizeCrypto(consumer.CryptoConfig)
		normalized[inputKey(name, consumer)] = consumer
	}
	return &normalized
}

func inputKey(name string, consumer manifest.ConsumerConfig) string {
	if consumer.RegexPattern {
		return name
	}
	return resource.FullTopic(name)
}

func (set inputSet) String() string {
	var shown []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		shown = append(shown, strings.TrimSuffix(name+" "+showJSON(resource.ValueOf(set[name])), " {}"))
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

func exportInputs(spec reflect.Value, _ string, set inputSet) {
	var plain []string
	specs := map[string]manifest.ConsumerConfig{}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if reflect.ValueOf(set[name]).IsZero() {
			plain = append(plain, name)
		} else {
			specs[name] = set[name]
		}
	}
	put(spec, inputsName, plain)
	if len(specs) > 0 {
		put(spec, inputSpecsKey, specs)
	}
}

// checkSameInputTopics refuses a changed set of topics. The worker rejects a new topic, and silently keeps an omitted one.
func checkSameInputTopics(live, declared resource.Value) error {
	sameKind := func(a, b manifest.ConsumerConfig) bool { return a.RegexPattern == b.RegexPattern }
	if !maps.EqualFunc(decoded[inputSet](live), decoded[inputSet](declared), sameKind) {
		return needsReplacement("spec.inputs: the set of topics")
	}
	return nil
}

// inputsToSend builds the inputs of a deployment. It keeps the topic names of the live record, because the worker compares them as text.
// It adds the consumer properties, which an update would otherwise erase.
func inputsToSend(changed, properties resource.Value, live record) (resource.Value, error) {
	if !changed.IsSet() && !properties.IsSet() {
		return resource.Value{}, nil
	}
	wanted, send := decoded[inputSet](changed), inputSet{}
	if live == nil {
		maps.Copy(send, wanted)
	} else if json.Unmarshal(live[inputSpecsKey], &send) != nil {
		return resource.Value{}, adminapi.ErrBadReply
	}
	byTopic := decoded[map[string]map[string]string](properties)
	for name, consumer := range send {
		key := inputKey(name, consumer)
		if next, ok := wanted[key]; ok {
			consumer = next
		}
		if byTopic[key] != nil {
			consumer.ConsumerProperties = byTopic[key]
		}
		send[name] = consumer
	}
	return resource.ValueOf(send), nil
}

// workloadTopic checks and expands the name of a topic that a workload uses, which may be one partition. It returns "" after reporting an error.
func workloadTopic(in *Input, field, name string) string {
	if topic, _ := resource.CutPartition(resource.FullTopic(name)); topicName(in, field, topic, persistent) == "" {
		return ""
	}
	return resource.FullTopic(name)
}
