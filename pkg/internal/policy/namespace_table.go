package policy

import "net/http"

func namespacePolicies() []*Policy {
	return append([]*Policy{
		{Name: "bundles", Form: count, CreateOnly: true, document: place("bundles", "numBundles")},
		{
			Name: "bookieAffinity", field: "bookieAffinityGroup", Form: bookieAffinity, path: "persistence/bookieAffinity",
			Gate: true, Superuser: true, GatedRead: true, OperatorClears: true,
			read: readBookieAffinity, before: pinBundles,
		},
		{
			Name: "antiAffinity", field: "antiAffinityGroup", Form: antiAffinity, path: "antiAffinity", OperatorClears: true,
			read: readText, set: setText, before: pinBundles,
		},
		{Name: retentionName, Form: retention, document: place("retention_policies")},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, document: place("message_ttl_in_seconds")},
		{Name: "maxProducersPerTopic", Form: count, document: place("max_producers_per_topic")},
		{Name: "maxConsumersPerTopic", Form: count, document: place("max_consumers_per_topic")},
		{Name: "maxConsumersPerSubscription", Form: count, document: place("max_consumers_per_subscription")},
		{Name: "deduplication", Form: flag, document: place("deduplicationEnabled")},
		{Name: "schemaValidationEnforced", Form: flag, document: place("schema_validation_enforced"), Reset: "false"},
		{
			Name: "topicAutoCreation", field: "topicAutoCreationConfig", Form: topicAutoCreation, path: "autoTopicCreation",
			document: place("autoTopicCreationOverride"), OperatorClears: true,
			// Only its own endpoint holds the partition count against the broker's maximum.
			notAtCreation: true,
		},
		{Name: "compactionThreshold", Form: byteCount, method: http.MethodPut, document: place("compaction_threshold")},
		{Name: inactiveTopicsName, Form: inactiveTopics, document: place("inactive_topic_policies"), OperatorClears: true},
	}, namespaceReplication()...)
}

// place is a spot in a resource's record.
func place(path ...string) []string { return path }
