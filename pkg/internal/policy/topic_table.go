package policy

func topicPolicies() []*Policy {
	return []*Policy{
		{
			Name: partitionsName, Form: count.with(Samples{Set: "2", Changed: "3"}), Gate: true,
			Stays: "partitions cannot be taken away", read: readPartitions, allow: onlyGrow,
		},
		{Name: retentionName, Form: retention},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, set: setByQuery},
		{Name: "maxProducers", Form: count},
		{Name: "maxConsumers", Form: count},
		{Name: "maxConsumersPerSubscription", Form: count},
		{Name: "deduplication", Form: flag, path: "deduplicationEnabled"},
		{Name: "schemaValidationEnforced", Form: flag, Reset: "false", read: readOverridingFlag},
		{Name: "compactionThreshold", Form: byteCount},
		{Name: inactiveTopicsName, Form: inactiveTopics},
	}
}
