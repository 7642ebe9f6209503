package policy

import (
	"reflect"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

func workloadPolicies(code *Policy, className string) []*Policy {
	return []*Policy{
		code,
		workerField("className", workerText(className+"$A", className+"$B")).lasting().needed(),
		workerField("parallelism", aboveZero[int32]("count", "2", "3")).defaulting("1"),
		workerField("processingGuarantees", workerText("ATMOST_ONCE", "EFFECTIVELY_ONCE")).defaulting(`"ATLEAST_ONCE"`).fixed(),
		instanceLimit("cpu", instanceCores).defaulting("1"),
		instanceLimit("ram", instanceBytes).defaulting("1073741824"),
		instanceLimit("disk", instanceBytes).defaulting("10737418240"),
		workerField("secrets", secretPointers).defaulting("{}"),
		workerField("runtimeFlags", workerText("-Xss1m", "-Xss2m")).lasting(),
		workerField("customRuntimeOptions", runtimeOptions).lasting(),
		workerField("logTopic", workerTopic).lasting(),
	}
}

var (
	onByDefault  = flag.with(Samples{Set: "false", Changed: "true"})
	offByDefault = flag.with(Samples{Set: "true", Changed: "false"})
)

func consumingPolicies() []*Policy {
	return []*Policy{
		workerField("autoAck", onByDefault).defaulting("true").fixed(),
		workerField(CleanupKey, keptByTheOperator(flag.with(Samples{Set: "false", Zero: "true", Changed: "false"}))).defaulting("true"),
		workerField("retainKeyOrdering", offByDefault).defaulting("false").fixed(),
	}
}

func functionKind() *Kind {
	return workloadKind(resource.Function, "PulsarFunction", reflect.TypeFor[manifest.FunctionSpec](), slices.Concat(workloadPolicies(codePolicy("jar", "py", "go"), "Shout"), consumingPolicies(), []*Policy{
		functionInputs.policy(),
		functionInputs.consumerProperties(),
		workerField("userConfig", freeSettings).defaulting("{}"),
		workerField("retainOrdering", offByDefault).defaulting("false").fixed(),
		workerField("subName", workerText("first", "second")).fixed(),
		workerField("subscriptionPosition", workerText("Earliest", "Latest")).defaulting(`"Latest"`).fixed(),
		workerField("timeoutMs", aboveZero[int64]("milliseconds", "5000", "7000")).lasting(),
		// Resetting it would be refused while the dead letter topic, which cannot be cleared, is there.
		workerField("maxMessageRetries", count).defaulting("-1").lasting(),
		workerField("deadLetterTopic", deadLetterTopic(0)).lasting(),
		workerField("windowConfig", windowSettings).lasting(),
		workerField("output", workerTopic).lasting(),
		workerField("producerConfig", producerSettings).defaulting("{}"),
		workerField("outputSerdeClassName", workerText("Parts$Plain", "Parts$OtherPlain")).fixed(),
		workerField("outputSchemaType", workerText("STRING", "JSON")).fixed(),

		// The worker neither returns these nor takes them from an update.
		workerField("forwardSourceMessageProperty", onByDefault).atCreation("true").lostByUpdate(),
		workerField("skipToLatest", offByDefault).atCreation("false").lostByUpdate(),
		workerField("inputTypeClassName", workerText("java.lang.String", "java.lang.Long")).atCreation(""),
		workerField("outputTypeClassName", workerText("java.lang.String", "java.lang.Long")).atCreation(""),
		workerField("customSchemaOutputs", schemaOutputs).atCreation("").lostByUpdate(),
		workerField("maxPendingAsyncRequests", count).atCreation("1000").lostByUpdate(),
		workerField("exposePulsarAdminClientEnabled", offByDefault).atCreation("false").lostByUpdate(),
	}))
}

func sinkKind() *Kind {
	return workloadKind(resource.Sink, "PulsarSink", reflect.TypeFor[manifest.SinkSpec](), slices.Concat(workloadPolicies(codePolicy("archive", "sinkType"), "FileSink"), consumingPolicies(), []*Policy{
		sinkInputs.policy(),
		workerField("configs", freeSettings).defaulting("{}"),
		workerField("retainOrdering", sinkOrdering).defaulting("false").fixed(),
		workerField("sourceSubscriptionName", workerText("first", "second")).fixed(),
		workerField("sourceSubscriptionPosition", workerText("Earliest", "Latest")).defaulting(`"Latest"`),
		workerField("timeoutMs", verbatim[int64]("milliseconds", Samples{Set: "5000", Zero: "0", Changed: "7000"}).form()).defaulting("0"),

		// The worker accepts an update of these three, and ignores it.
		workerField("maxMessageRetries", sinkRetries).defaulting("-1").fixed(),
		workerField("deadLetterTopic", deadLetterTopic(1)).fixed(),
		workerField("negativeAckRedeliveryDelayMs", verbatim[int64]("milliseconds", Samples{Set: "500", Changed: "700"}).form()).defaulting("0").fixed(),

		transformPolicy(),
		workerField("transformFunctionClassName", workerText("Parts$Mapper", "Parts$OtherMapper")).lasting(),
		workerField("transformFunctionConfig", concealed(workerText(`'{"a":1}'`, `'{"a":2}'`), maskWhole)).lasting(),
	}))
}

func sourceKind() *Kind {
	return workloadKind(resource.Source, "PulsarSource", reflect.TypeFor[manifest.SourceSpec](), slices.Concat(workloadPolicies(codePolicy("archive"), "Greeter"), []*Policy{
		workerField("configs", freeSettings).defaulting("{}"),
		workerField("topicName", workerTopic).lasting().needed(),
		workerField("producerConfig", producerSettings).defaulting("{}"),
		workerField("serdeClassName", workerText("Parts$Plain", "Parts$OtherPlain")).lasting(),
		workerField("schemaType", workerText("STRING", "JSON")).lasting(),
		batchSourcePolicy(),
	}))
}
