package policy

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

func workerText(set, changed string) Form { return nonEmptyText("text", set, changed).form() }

// workerTopic is the form of a topic's name. Names are expanded to persistent://tenant/namespace/topic before they are compared.
var workerTopic = typedForm[string]{
	unit: "topic", samples: Samples{Set: "acme/orders/first", Changed: "persistent://acme/orders/second"},
	declare: converted(func(in *Input, field, name string) *string {
		if name == "" {
			return nil
		}
		return new(workloadTopic(in, field, name))
	}),
	normalize: func(name string) *string {
		if name == "" {
			return nil
		}
		return new(resource.FullTopic(name))
	},
	export: put[string],
}.form()

// validated treats a declared value as omitted unless accept returns true. The accept function reports the reason.
func validated(form Form, accept func(in *Input, field string, value resource.Value) bool) Form {
	declare := form.declare
	form.declare = func(in *Input, field string) resource.Value {
		if value := declare(in, field); value.IsSet() && accept(in, field, value) {
			return value
		}
		return resource.Value{}
	}
	return form
}

// nonZero rejects a 0 with the given message. In the operator's dialect a 0 counts as omitted, with a warning.
func nonZero(form Form, message, remedy string) Form {
	return validated(form, func(in *Input, field string, value resource.Value) bool {
		if value.JSON == "0" {
			in.failUnlessLenient(field, message, remedy)
		}
		return value.JSON != "0"
	})
}

// aboveZero rejects a 0, which the worker would refuse.
func aboveZero(form Form) Form { return nonZero(form, "cannot be 0", "write more, or remove the line") }

func milliseconds(samples Samples) Form { return verbatim[int64]("milliseconds", samples).form() }

var instanceCores = typedForm[float64]{
	unit: "cores", samples: Samples{Set: `"0.5"`, Changed: "2"},
	declare: converted(func(in *Input, field, text string) *float64 {
		cores, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(cores) || math.IsInf(cores, 0) || cores <= 0 {
			in.fail(field, fmt.Sprintf("%q is not a number of cores", text), `write a decimal above 0, such as "0.5"`)
			return nil
		}
		return &cores
	}),
	export: func(spec reflect.Value, field string, cores float64) {
		put(spec, field, strconv.FormatFloat(cores, 'f', -1, 64))
	},
}.form()

var instanceBytes = aboveZero(typedForm[int64]{
	unit: "size", samples: Samples{Set: "512Mi", Changed: "2147483648"},
	declare: converted(func(in *Input, field string, text manifest.Quantity) *int64 {
		size := sizeInBytes(in, field, text)
		if valueOr(size, 0) < 0 {
			in.fail(field, "an instance needs a limit", "write a size such as 1Gi")
			return nil
		}
		return size
	}),
	export: func(spec reflect.Value, field string, size int64) {
		put(spec, field, manifest.Quantity(units.FormatBytes(size)))
	},
	show: units.FormatBytes,
}.form())

// deadLetterTopic requires maxMessageRetries to be at least minRetries. Otherwise the worker refuses or drops the topic.
func deadLetterTopic(minRetries int32) Form {
	return validated(workerTopic, func(in *Input, field string, _ resource.Value) bool {
		hasRetries := valueOr(get[int32](in, "maxMessageRetries"), -1) >= minRetries
		if !hasRetries {
			in.failUnlessLenient(field, "has no effect while messages are retried for ever", fmt.Sprintf("set maxMessageRetries to %d or more", minRetries))
		}
		return hasRetries
	})
}

var sinkRetries = nonZero(count.withSamples(Samples{Set: "5", Changed: "7"}), "the worker takes a sink's 0 for no limit", "write 1 or more, or -1")

var sinkOrdering = validated(flag.withSamples(Samples{Set: "true", Changed: "false"}), func(in *Input, field string, value resource.Value) bool {
	overruled := value.JSON == "false" && in.text("processingGuarantees") == "EFFECTIVELY_ONCE"
	if overruled {
		in.warn(field, "has no effect, because EFFECTIVELY_ONCE always keeps the order", "remove it")
	}
	return !overruled
})

var schemaOutputs = verbatim[map[string]string]("JSON text, by topic", Samples{
	Set: `{acme/orders/out: '{"schemaProperties":{"a":"1"}}'}`, Changed: `{acme/orders/out: '{"schemaProperties":{"a":"2"}}'}`,
}).form()

var producerSettings = withSecrets(typedForm[manifest.ProducerConfig]{
	unit: "producer settings", fields: []string{"producerConfig", "batchBuilder"},
	samples: Samples{
		Set:     "{producerConfig: {maxPendingMessages: 5, compressionType: ZSTD, useThreadLocalProducers: true}}",
		Zero:    "{producerConfig: {maxPendingMessages: 0, compressionType: LZ4}}",
		Changed: "{batchBuilder: KEY_BASED}",
	},
	declare: func(in *Input, field string) *manifest.ProducerConfig {
		given, builder := get[manifest.ProducerConfig](in, field), in.text("batchBuilder")
		if given == nil && builder == "" {
			return nil
		}
		producer := valueOr(given, manifest.ProducerConfig{})
		producer.BatchBuilder = cmp.Or(builder, producer.BatchBuilder)
		return &producer
	},
	normalize: func(producer manifest.ProducerConfig) *manifest.ProducerConfig {
		clearDefault(&producer.CompressionType, "LZ4")
		normalizeCrypto(producer.CryptoConfig)
		return &producer
	},
	export: put[manifest.ProducerConfig],
	equal:  sameSettings,
}.form(), masking(func(producer *manifest.ProducerConfig) { maskCrypto(producer.CryptoConfig) }))

// clearDefault zeroes a field that holds the worker's default, so that it equals an omitted field.
func clearDefault[F comparable](field *F, workerDefault F) {
	if *field == workerDefault {
		*field = *new(F)
	}
}

func normalizeCrypto(crypto *manifest.CryptoConfig) {
	if crypto != nil {
		clearDefault(&crypto.ProducerCryptoFailureAction, "FAIL")
		clearDefault(&crypto.ConsumerCryptoFailureAction, "FAIL")
		crypto.CryptoKeyReaderConfig = normalizeInnerSettings(crypto.CryptoKeyReaderConfig)
	}
}

func maskCrypto(crypto *manifest.CryptoConfig) {
	if crypto != nil {
		maskSettings(&crypto.CryptoKeyReaderConfig)
	}
}

var windowSettings = typedForm[manifest.WindowConfig]{
	unit: "window settings", samples: Samples{Set: "{windowLengthCount: 5}", Changed: "{windowLengthDurationMs: 9000, slidingIntervalDurationMs: 3000}"},
	declare: converted(func(in *Input, field string, window manifest.WindowConfig) *manifest.WindowConfig {
		if (window.WindowLengthCount == 0) == (window.WindowLengthDurationMs == 0) {
			in.fail(field, "needs either windowLengthCount or windowLengthDurationMs", "give one of them")
		}
		if window.LateDataTopic != "" {
			window.LateDataTopic = workloadTopic(in, field+".lateDataTopic", window.LateDataTopic)
		}
		return &window
	}),
	normalize: func(window manifest.WindowConfig) *manifest.WindowConfig {
		window.ActualWindowFunctionClassName, window.ProcessingGuarantees = "", ""
		clearDefault(&window.SlidingIntervalCount, window.WindowLengthCount)
		clearDefault(&window.SlidingIntervalDurationMs, window.WindowLengthDurationMs)
		clearDefault(&window.WatermarkEmitIntervalMs, 1000)
		if window.LateDataTopic != "" {
			window.LateDataTopic = resource.FullTopic(window.LateDataTopic)
		}
		return &window
	},
	export: put[manifest.WindowConfig],
}.form()

const batchSourceName = "batchSourceConfig"

func batchSourcePolicy() *Policy {
	w := verbatim[manifest.BatchSourceConfig]("batch settings", Samples{
		Set:     "{discoveryTriggererClassName: Trigger, discoveryTriggererConfig: {every: 1}}",
		Changed: "{discoveryTriggererClassName: Trigger, discoveryTriggererConfig: {every: 2}}",
	})
	w.normalize = func(batch manifest.BatchSourceConfig) *manifest.BatchSourceConfig {
		batch.DiscoveryTriggererConfig = normalizeInnerSettings(batch.DiscoveryTriggererConfig)
		return &batch
	}
	form := withSecrets(w.form(), masking(func(batch *manifest.BatchSourceConfig) { maskSettings(&batch.DiscoveryTriggererConfig) }))
	form.equal = sameSettings
	p := workerField(batchSourceName, form).unclearable()
	p.Allows = func(live, declared resource.Value) error {
		has, wants := decoded[manifest.BatchSourceConfig](live), decoded[manifest.BatchSourceConfig](declared)
		if has.DiscoveryTriggererClassName != wants.DiscoveryTriggererClassName {
			return needsReplacement("spec.batchSourceConfig.discoveryTriggererClassName")
		}
		return nil
	}
	return p
}
