package policy

import "slices"

func topicPolicies() []*Policy {
	return slices.Concat(localTopicPolicies(), scopedTopicPolicies(), globally(scopedTopicPolicies()))
}

// localTopicPolicies are those that the broker has no global scope for.
func localTopicPolicies() []*Policy {
	return []*Policy{
		{
			Name: partitionsName, Form: count.with(Samples{Set: "2", Changed: "3"}), Gate: true,
			Stays: "partitions cannot be taken away", read: readPartitions, allow: onlyGrow,
		},
		{Name: "schemaValidationEnforced", Form: flag, Reset: "false", read: readOverridingFlag},
	}
}

// scopedTopicPolicies exist in local and in global scope.
func scopedTopicPolicies() []*Policy {
	return append([]*Policy{
		{Name: retentionName, Form: retention},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, set: setByQuery},
		{Name: "maxProducers", Form: count},
		{Name: "maxConsumers", Form: count},
		{Name: "maxConsumersPerSubscription", Form: count},
		{Name: "deduplication", Form: flag, path: "deduplicationEnabled"},
		{Name: "compactionThreshold", Form: byteCount},
		{Name: inactiveTopicsName, Form: inactiveTopics},
	}, topicReplication()...)
}

const globalScope = "global"

// globally derives the entries for spec.global, whose values reach every cluster that the topic is replicated to.
func globally(local []*Policy) []*Policy {
	var derived []*Policy
	for _, p := range local {
		global := *p
		global.Name, global.field, global.scope = globalScope+"."+p.Name, p.fieldName(), globalScope
		global.query = cloneQuery(p.query)
		global.query.Set("isGlobal", "true")
		derived = append(derived, &global)
	}
	return derived
}
