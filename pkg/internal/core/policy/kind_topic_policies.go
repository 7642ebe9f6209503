package policy

import (
	"net/http"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// localTopicPolicies are those that the broker has no global scope for.
func localTopicPolicies() []*Policy {
	return []*Policy{
		{
			Name: PartitionsKey, Form: count.with(Samples{Set: "2", Changed: "3"}),
			NotRemovableReason: "partitions cannot be taken away", AppendOnly: true, read: readPartitions, allow: onlyGrow,
		},
		{Name: "schemaValidationEnforced", Form: flag, Reset: "false", read: readOverridingFlag, stored: storedAs("schemaValidationEnforced")},
		{Name: strategyName, Form: schemaStrategy, method: http.MethodPut, stored: storedAs("schemaCompatibilityStrategy")},
		{
			Name: "schema", field: "schemaInfo", Form: topicSchema, NotRemovableReason: "stored messages need their schema", AppendOnly: true,
			PrecheckDependsOn: []string{strategyName, olderStrategyName}, read: readSchema, set: uploadSchema, vet: vetSchema,
		},
		{Name: "shadowTopics", Form: shadowTopics, method: http.MethodPut, stored: storedAs("shadowTopics")},
		{Name: propertiesName, Form: properties, Family: true, alwaysAtCreation: true, method: http.MethodPut, read: readTopicProperties, set: setProperty, remove: removeTopicProperty},
	}
}

// scopedTopicPolicies exist in local and in global scope.
func scopedTopicPolicies() []*Policy {
	return []*Policy{
		{Name: retentionName, Form: retention, impact: retentionImpact, stored: storedAs("retentionPolicies")},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, impact: timeToLiveImpact, set: setByQuery, stored: storedAs("messageTTLInSeconds")},
		{Name: "maxProducers", Form: count, stored: storedAs("maxProducerPerTopic")},
		{Name: "maxConsumers", Form: count, stored: storedAs("maxConsumerPerTopic")},
		{Name: "maxConsumersPerSubscription", Form: count, stored: storedAs("maxConsumersPerSubscription")},
		{Name: "deduplication", Form: flag, path: "deduplicationEnabled", stored: storedAs("deduplicationEnabled")},
		{Name: "compactionThreshold", Form: byteCount, stored: storedAs("compactionThreshold")},
		{Name: inactiveTopicsName, Form: inactiveTopics, impact: inactiveTopicsImpact, stored: storedAs("inactiveTopicPolicies")},
		{Name: "subscriptionExpirationTime", Form: subscriptionExpiry, impact: subscriptionExpiryImpact, read: readRecent, set: setByQueryAndBody, stored: storedAs("subscriptionExpirationTimeInMinutes")},
		{Name: "maxMessageSize", Form: messageSize, stored: storedAs("maxMessageSize")},
		{Name: "maxSubscriptionsPerTopic", Form: count, stored: storedAs("maxSubscriptionsPerTopic")},
		{Name: "maxUnAckedMessagesPerConsumer", Form: count, path: "maxUnackedMessagesOnConsumer", stored: storedAs("maxUnackedMessagesOnConsumer")},
		{Name: "maxUnAckedMessagesPerSubscription", Form: count, path: "maxUnackedMessagesOnSubscription", stored: storedAs("maxUnackedMessagesOnSubscription")},
		{Name: "deduplicationSnapshotInterval", Form: secondCount, stored: storedAs("deduplicationSnapshotIntervalSeconds")},
		{Name: "autoSubscriptionCreation", Form: autoSubscriptionCreation, stored: storedAs("autoSubscriptionCreationOverride")},
		{Name: "subscriptionTypesEnabled", Form: subscriptionTypes, stored: storedAs("subscriptionTypesEnabled")},
		{Name: "delayedDelivery", Form: delayedDelivery, stored: storedDelay},
		{Name: "dispatcherPauseOnAckStatePersistent", Form: flag, Reset: "false", read: readTopicPause, set: setTopicPause, stored: storedAs(pauseField)},
		{Name: "entryFilters", Form: entryFilters, stored: storedAs("entryFilters")},
		{Name: "persistence", field: "persistencePolicies", Form: persistence, path: "persistence", stored: storedAs("persistence")},
		{Name: "offload", field: offloadField, Form: topicOffload, read: readTopicOffload, set: setTopicOffload, stored: storedAs("offloadPolicies")},
		{Name: "dispatchRate", Form: dispatchRate(noTopicLimit), stored: storedAs("dispatchRate")},
		{Name: "subscriptionDispatchRate", Form: dispatchRate(noTopicLimit), stored: storedAs("subscriptionDispatchRate")},
		{Name: "replicatorDispatchRate", Form: dispatchRate(noTopicLimit), stored: storedAs("replicatorDispatchRate")},
		{Name: "publishRate", Form: publishRate(noTopicLimit), stored: storedAs("publishRate")},
		{Name: "subscribeRate", Form: subscribeRate, stored: storedAs("subscribeRate")},
		{
			Name: "subscriptionDispatchRates", Form: subscriptionRates, Family: true, stored: storedSubscriptionRates,
			read: readSubscriptionRates, set: setSubscriptionRate, remove: removeSubscriptionRate,
		},
		{Name: replicationName, Form: replicationClusters.form(), path: "replication", impact: clustersImpact, stored: storedAs("replicationClusters")},
	}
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
		if p.Name == replicationName {
			global.read, global.before = readGlobalReplication, requireGlobalReplication
		}
		derived = append(derived, &global)
	}
	return derived
}

// LocalKey is the key that a topic's policy has outside spec.global, which is also its namespace's key.
func LocalKey(key resource.Key) resource.Key {
	return resource.Key(strings.TrimPrefix(string(key), globalScope+"."))
}

// GlobalKey is the key that a topic's policy has in spec.global.
func GlobalKey(key resource.Key) resource.Key { return globalScope + "." + LocalKey(key) }
