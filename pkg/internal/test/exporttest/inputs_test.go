package exporttest

import "strings"

// These are unusual names and values for other clients to write. The broker refuses some, which is fine: the test is about those that it accepts.

var namespaceNames = []string{"Orders", "orders", "a.b", "a:b", "a=b", ".hidden", "no", "1e3", "0x1F", "null", "kustomization", "values", "x.yaml", "con", "-", "12:30"}

// freeNames are for topics, subscriptions, roles and the keys of properties.
var freeNames = []string{
	"Paid", "paid", "a.b", "a:b", "a b", " lead", "trail ", "ünï-日本語", "🙂", "100%", "%41", "a%2Fb", "a+b", "a/b", "a#b", "a?b=c", "a;b", "a,b", `a\b`, `a"b'`,
	"yes", "off", "~", "null", "1.0", "007", "2001-01-01", "<<", "*a", "&a", "!a", "- a", "a: b", "[a]", "a]", "{a}", "@a", "---", "..a", "__a",
	"a-partition-", "a-partition-x", "b-partition-7", "c-partition-01", "a-partition-0-DLQ", "partitions", "stats", "subscription",
	"paid-${ENV}", "{{ .Values.x }}", "$APP_ROLE", "<no value>", "(hidden)", "[redacted]", "db.password", "a\tb", "a\nb", "a\u200bb", "a\u00a0", strings.Repeat("long", 40),
}

var texts = append([]string{"", " ", "line\n", "\n  indented\n\n", "\x00\x1b[31m", "\u0085\u2028\ufeff", "# no comment", "postgres://u:hunter2@db/x", strings.Repeat("word ", 60)}, freeNames...)

// write is a request below a namespace's or a topic's path, with the bodies that it may have.
type write struct {
	request string
	bodies  []string
}

var (
	counts   = []string{"0", "1000", "-1", "2147483647"}
	booleans = []string{"true", "false"}
	rates    = []string{
		`{}`, `{"dispatchThrottlingRateInMsg":0,"dispatchThrottlingRateInByte":0,"ratePeriodInSecond":1}`,
		`{"dispatchThrottlingRateInMsg":-7,"dispatchThrottlingRateInByte":1000001,"ratePeriodInSecond":61,"relativeToPublishRate":true}`,
		`{"dispatchThrottlingRateInMsg":5000,"ratePeriodInSecond":0}`,
	}
)

var sharedWrites = []write{
	{"POST retention", []string{
		`{}`, `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`, `{"retentionTimeInMinutes":1441,"retentionSizeInMB":1025}`,
		`{"retentionTimeInMinutes":2147483647,"retentionSizeInMB":9223372036854775807}`, `{"retentionTimeInMinutes":1,"retentionSizeInMB":-1}`,
	}},
	{"POST backlogQuota", []string{
		`{"limitSize":1000000007,"policy":"producer_exception"}`, `{"limitSize":-1,"limitTime":5,"policy":"producer_request_hold"}`,
		`{"limitSize":-5,"policy":"consumer_backlog_eviction"}`, `{"limit":1073741824}`,
	}},
	{"POST backlogQuota?backlogQuotaType=message_age", []string{
		`{"limitTime":86401,"policy":"consumer_backlog_eviction"}`, `{"limitSize":7,"limitTime":0,"policy":"producer_exception"}`, `{"limitTime":2147483647}`,
	}},
	{"POST maxConsumersPerSubscription", counts},
	{"POST maxSubscriptionsPerTopic", counts},
	{"POST deduplicationSnapshotInterval", counts},
	{"POST inactiveTopicPolicies", []string{
		`{}`, `{"deleteWhileInactive":true,"maxInactiveDurationSeconds":86401}`,
		`{"deleteWhileInactive":false,"maxInactiveDurationSeconds":-1,"inactiveTopicDeleteMode":"delete_when_subscriptions_caught_up"}`,
	}},
	{"POST subscriptionTypesEnabled", []string{`[]`, `["Shared","Exclusive","Shared"]`}},
	{"POST delayedDelivery", []string{`{}`, `{"active":true,"tickTime":-1}`, `{"active":true,"tickTime":1,"maxDeliveryDelayInMillis":-1}`}},
	{"POST autoSubscriptionCreation", []string{`{}`, `{"allowAutoSubscriptionCreation":true}`}},
	{"POST persistence", []string{`{"bookkeeperEnsemble":1,"bookkeeperWriteQuorum":1,"bookkeeperAckQuorum":1,"managedLedgerMaxMarkDeleteRate":1e-7}`}},
	{"POST dispatchRate", rates},
	{"POST subscriptionDispatchRate", rates},
	{"POST replicatorDispatchRate", rates},
	{"POST publishRate", []string{`{}`, `{"publishThrottlingRateInMsg":0,"publishThrottlingRateInByte":-9}`}},
	{"POST subscribeRate", []string{`{}`, `{"subscribeThrottlingRatePerConsumer":-3,"ratePeriodInSecond":0}`}},
	{"PUT schemaCompatibilityStrategy", []string{`"UNDEFINED"`, `"FULL_TRANSITIVE"`}},
	{"POST schemaValidationEnforced", booleans},
	{"POST dispatcherPauseOnAckStatePersistent", booleans},
	{"POST replication", []string{`["standalone"]`, `[]`}},
	{"POST entryFilters", []string{`{}`, `{"entryFilterNames":""}`}},
}

var namespaceWrites = append([]write{
	{"POST messageTTL", []string{"0", "86401", "2147483647"}},
	{"POST subscriptionExpirationTime", counts},
	{"POST maxProducersPerTopic", counts},
	{"POST maxUnackedMessagesPerConsumer", counts},
	{"PUT compactionThreshold", []string{"0", "9223372036854775807"}},
	{"POST deduplication", booleans},
	{"POST isAllowAutoUpdateSchema", booleans},
	{"POST autoTopicCreation", []string{`{}`, `{"allowAutoTopicCreation":false,"topicType":"odd","defaultNumPartitions":-1}`, `{"allowAutoTopicCreation":true,"topicType":"PARTITIONED","defaultNumPartitions":1}`}},
	{"POST antiAffinity", []string{"no", " spaced ", `"quoted"`, "${GROUP}"}},
	{"PUT offloadThreshold", []string{"-1", "0", "1000003"}},
	{"PUT offloadThresholdInSeconds", []string{"-1", "61"}},
	{"PUT offloadDeletionLagMs", []string{"-1", "1001"}},
	{"PUT schemaAutoUpdateCompatibilityStrategy", []string{`"AutoUpdateDisabled"`, `"Full"`}},
	{"POST subscriptionAuthMode", []string{`"None"`}},
}, sharedWrites...)

var topicWrites = append([]write{
	{"POST messageTTL?messageTTL=0", []string{""}},
	{"POST messageTTL?messageTTL=86401", []string{""}},
	{"POST maxProducers", counts},
	{"POST maxMessageSize", []string{"0", "1000003"}},
	{"POST maxUnackedMessagesOnConsumer", counts},
	{"POST compactionThreshold", []string{"0", "-1", "1000003"}},
	{"POST deduplicationEnabled", booleans},
	{"POST offloadPolicies", []string{`{}`, `{"managedLedgerOffloadThresholdInBytes":-1}`}},
	{"PUT shadowTopics", []string{`[]`}},
}, sharedWrites...)

// records are the fields of a namespace's creation, which the broker stores almost unchecked. Topics may not load under them.
var records = []string{
	`"retention_policies":{"retentionTimeInMinutes":60,"retentionSizeInMB":10},"backlog_quota_map":{` +
		`"destination_storage":{"limitSize":10485760,"policy":"producer_exception"},"message_age":{"limitTime":3600,"policy":"producer_request_hold"}}`,
	`"retention_policies":{"retentionTimeInMinutes":0,"retentionSizeInMB":10},"message_ttl_in_seconds":-1,"subscription_expiration_time_minutes":-1`,
	`"retention_policies":{"retentionTimeInMinutes":-5,"retentionSizeInMB":-5},"message_ttl_in_seconds":-60,"compaction_threshold":-1`,
	`"max_producers_per_topic":-1,"max_topics_per_namespace":-1,"deduplicationSnapshotIntervalSeconds":-1,"bundles":{"numBundles":1}`,
	`"persistence":{"bookkeeperEnsemble":1,"bookkeeperWriteQuorum":2,"bookkeeperAckQuorum":3,"managedLedgerMaxMarkDeleteRate":-1}`,
	`"autoTopicCreationOverride":{"allowAutoTopicCreation":true},"subscription_types_enabled":["shared"],"resource_group_name":"${GROUP}"`,
	`"offload_policies":{"managedLedgerOffloadDriver":"S3","s3ManagedLedgerOffloadBucket":"b","s3ManagedLedgerOffloadCredentialSecret":"hunter2"}`,
	`"offload_policies":{"managedLedgerOffloadDriver":"unheard-of","managedLedgerOffloadMaxThreads":0},"offload_threshold":-7`,
	`"allowed_clusters":["standalone"],"entryFilters":{"entryFilterNames":" a, ,b"},"encryption_required":true,"subscription_auth_mode":"Prefix"`,
	`"properties":{"":"empty"," ":"blank","null":null},"backlog_quota_map":{"destination_storage":{"limitSize":5}}`,
	`"auth_policies":{"namespace_auth":{"":["consume"],"idle":[]},"subscription_auth_roles":{"nobody":[]," s":["a"]},` +
		`"destination_auth":{"short":{"a":["produce"]},"persistent://other/ns/t":{"a":["produce"]}}}`,
}

var schemas = []string{
	`{"type":"STRING","schema":"","properties":{"__charset":"UTF-8"}}`,
	`{"type":"STRING","schema":"a definition of a primitive","properties":{}}`,
	`{"type":"INT64","schema":"","properties":{"":"","password":"hunter2"}}`,
	`{"type":"NONE","schema":"","properties":{}}`,
	`{"type":"JSON","schema":"{\"type\":\"object\",\"properties\":{\"id\":{\"type\":\"string\"}}}","properties":{}}`,
	`{"type":"AVRO","schema":"{ \"type\": \"record\",\n\t\"name\": \"Ünï\", \"doc\": \"${not} a placeholder\", \"fields\": [] }\n","properties":{"yes":"no"}}`,
	`{"type":"AVRO","schema":"{/* a comment */ \"type\":\"record\",\"name\":\"A\",\"fields\":[]}","properties":{}}`,
	`{"type":"KEY_VALUE","schema":"{\"key\":\"\",\"value\":\"\"}","properties":{"key.schema.type":"STRING","value.schema.type":"INT32","kv.encoding.type":"SEPARATED"}}`,
}

var actions = []string{`[]`, `["consume"]`, `["produce","consume","produce"]`, `["functions","packages"]`}
