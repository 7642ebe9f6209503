package policy

import (
	"net/http"
	"slices"
)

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
		{Name: strategyName, Form: schemaStrategy, method: http.MethodPut},
		{
			Name: "schema", field: "schemaInfo", Form: topicSchema, Stays: "stored messages need their schema",
			JudgedBy: []string{strategyName, olderStrategyName}, read: readSchema, set: uploadSchema, vet: vetSchema,
		},
		{Name: "shadowTopics", Form: shadowTopics, method: http.MethodPut},
		{Name: propertiesName, Form: properties, Family: true, method: http.MethodPut, read: readTopicProperties, set: setProperty, remove: removeTopicProperty},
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
		{Name: "subscriptionExpirationTime", Form: subscriptionExpiry.needing(pulsar42), read: readRecent, set: setByQueryAndBody},
		{Name: "maxMessageSize", Form: messageSize},
		{Name: "maxSubscriptionsPerTopic", Form: count},
		{Name: "maxUnAckedMessagesPerConsumer", Form: count, path: "maxUnackedMessagesOnConsumer"},
		{Name: "maxUnAckedMessagesPerSubscription", Form: count, path: "maxUnackedMessagesOnSubscription"},
		{Name: "deduplicationSnapshotInterval", Form: secondCount},
		{Name: "autoSubscriptionCreation", Form: autoSubscriptionCreation},
		{Name: "subscriptionTypesEnabled", Form: subscriptionTypes},
		{Name: "delayedDelivery", Form: delayedDelivery},
		{Name: "dispatcherPauseOnAckStatePersistent", Form: flag, Reset: "false", read: readRecent, set: setByMethod},
		{Name: "entryFilters", Form: entryFilters},
		{Name: "persistence", field: "persistencePolicies", Form: persistence, path: "persistence"},
		{Name: "offload", field: offloadField, Form: topicOffload, set: setTopicOffload},
		{Name: "dispatchRate", Form: dispatchRate(noTopicLimit)},
		{Name: "subscriptionDispatchRate", Form: dispatchRate(noTopicLimit)},
		{Name: "replicatorDispatchRate", Form: dispatchRate(noTopicLimit)},
		{Name: "publishRate", Form: publishRate(noTopicLimit)},
		{Name: "subscribeRate", Form: subscribeRate},
		{
			Name: "subscriptionDispatchRates", Form: subscriptionRates, Family: true,
			read: readSubscriptionRates, set: setSubscriptionRate, remove: removeSubscriptionRate,
		},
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
