package policy

import "net/http"

func namespacePolicies() []*Policy {
	return []*Policy{
		{Name: bundlesName, Form: count, CreateOnly: true, recordPath: keyPath("bundles", "numBundles"), read: readBundles, checkInitial: checkBundles},
		{
			Name: "bookieAffinity", field: "bookieAffinityGroup", Form: bookieAffinity, path: "persistence/bookieAffinity",
			Prerequisite: true, Superuser: true, SuperuserRead: true, OperatorClears: true,
			read: readBookieAffinity, beforeWrite: pinBundles,
		},
		{
			Name: "antiAffinity", field: "antiAffinityGroup", Form: antiAffinity, path: "antiAffinity", OperatorClears: true,
			read: readText, set: setText, beforeWrite: pinBundles,
		},
		{Name: retentionName, Form: retention, impact: retentionImpact, recordPath: keyPath("retention_policies")},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, impact: timeToLiveImpact, recordPath: keyPath("message_ttl_in_seconds")},
		{Name: "maxProducersPerTopic", Form: count, recordPath: keyPath("max_producers_per_topic")},
		{Name: "maxConsumersPerTopic", Form: count, recordPath: keyPath("max_consumers_per_topic")},
		{Name: "maxConsumersPerSubscription", Form: count, recordPath: keyPath("max_consumers_per_subscription")},
		{Name: "deduplication", Form: flag, recordPath: keyPath("deduplicationEnabled")},
		{Name: "schemaValidationEnforced", Form: flag, recordPath: keyPath("schema_validation_enforced"), Reset: "false"},
		{
			Name: "topicAutoCreation", field: "topicAutoCreationConfig", Form: topicAutoCreation, path: "autoTopicCreation",
			recordPath: keyPath("autoTopicCreationOverride"), OperatorClears: true,
			// Only the policy's own endpoint checks the partition count against the broker's maximum.
			notAtCreation: true,
		},
		{Name: "compactionThreshold", Form: byteCount, method: http.MethodPut, recordPath: keyPath("compaction_threshold")},
		{Name: InactiveTopicsKey, Form: inactiveTopics, impact: inactiveTopicsImpact, recordPath: keyPath("inactive_topic_policies"), OperatorClears: true},
		{Name: "subscriptionExpirationTime", Form: subscriptionExpiry, impact: subscriptionExpiryImpact, recordPath: keyPath("subscription_expiration_time_minutes")},
		{Name: "maxTopicsPerNamespace", Form: count, recordPath: keyPath("max_topics_per_namespace")},
		{Name: "maxSubscriptionsPerTopic", Form: count, recordPath: keyPath("max_subscriptions_per_topic")},
		{Name: "maxUnAckedMessagesPerConsumer", Form: count, path: "maxUnackedMessagesPerConsumer", recordPath: keyPath("max_unacked_messages_per_consumer")},
		{Name: "maxUnAckedMessagesPerSubscription", Form: count, path: "maxUnackedMessagesPerSubscription", recordPath: keyPath("max_unacked_messages_per_subscription")},
		{Name: "deduplicationSnapshotInterval", Form: secondCount, recordPath: keyPath("deduplicationSnapshotIntervalSeconds"), remove: removeByEmptyWrite},
		{Name: "autoSubscriptionCreation", Form: autoSubscriptionCreation, recordPath: keyPath("autoSubscriptionCreationOverride")},
		{Name: "subscriptionTypesEnabled", Form: subscriptionTypes, recordPath: keyPath("subscription_types_enabled")},
		{Name: "subscriptionAuthMode", Form: subscriptionAuthMode, recordPath: keyPath("subscription_auth_mode"), Reset: `"None"`},
		{Name: "encryptionRequired", Form: flag, recordPath: keyPath("encryption_required"), Reset: "false"},
		{
			Name: "delayedDelivery", Form: delayedDelivery, recordPath: keyPath("delayed_delivery_policies"),
			// At creation a tenant admin could set it, but could then neither change nor remove it.
			Superuser: true, notAtCreation: true,
		},
		{Name: "dispatcherPauseOnAckStatePersistent", Form: flag, recordPath: keyPath(pauseField), Reset: "false", set: setByMethod},
		{Name: "persistence", field: "persistencePolicies", Form: persistence, path: "persistence", recordPath: keyPath("persistence")},
		{Name: "offload", Form: namespaceOffload, read: readNamespaceOffload, set: setNamespaceOffload, remove: removeBySet},

		// Rates are read from their own endpoints, because the namespace's record keys them by the cluster's name.
		{Name: "dispatchRate", Form: dispatchRate(noLimit)},
		{Name: "subscriptionDispatchRate", Form: dispatchRate(noLimit)},
		{Name: "replicatorDispatchRate", Form: dispatchRate(noLimit)},
		{Name: "publishRate", Form: publishRate(noLimit)},
		{Name: "subscribeRate", Form: subscribeRate},

		// Only these policies' own endpoints check that the broker knows the given name, or supports the policy at all.
		{Name: "resourceGroup", Form: resourceGroupChoice, path: "resourcegroup", recordPath: keyPath("resource_group_name"), notAtCreation: true, set: setByPath},
		{Name: "entryFilters", Form: entryFilters, recordPath: keyPath("entryFilters"), notAtCreation: true},
		{Name: "allowedTopicPropertyKeysForMetrics", Form: metricKeys, recordPath: keyPath("allowed_topic_property_keys_for_metrics"), notAtCreation: true},

		{Name: strategyName, Form: schemaStrategy, method: http.MethodPut, recordPath: keyPath("schema_compatibility_strategy"), Reset: undefinedStrategy},
		{Name: olderStrategyName, Form: olderSchemaStrategy, method: http.MethodPut, recordPath: keyPath("schema_auto_update_compatibility_strategy"), remove: removeByEmptyWrite},
		{
			Name: "isAllowAutoUpdateSchema", Form: flag.withSamples(Samples{Set: "false", Zero: "true", Changed: "false"}), recordPath: keyPath("is_allow_auto_update_schema"),
			Reset: "true", Optional: true, NotRemovableReason: "a namespace cannot go back to the broker's own setting",
		},
		{Name: propertiesName, Form: properties, Family: true, method: http.MethodPut, recordPath: keyPath("properties"), set: setProperty, remove: removeNamespaceProperty},

		// The lists of clusters stay out of the create request, where one refused cluster would fail the whole namespace.
		{
			Name: replicationName, Form: replicationClusters.checked(checkAllowedClusters).form(), path: "replication",
			recordPath: keyPath("replication_clusters"), notAtCreation: true, impact: clustersImpact, set: setNamespaceReplication,
			NotRemovableReason: "dropping a cluster deletes data; to stop replicating, list only the local cluster",
		},
		{
			Name: allowedClustersName, Form: clusterNames("[standalone]", "[west, standalone]").checked(checkAllowedClusters).form(),
			recordPath: keyPath("allowed_clusters"), notAtCreation: true, impact: clustersImpact, writeOrder: allowedClustersOrder,
			NotRemovableReason: "the broker cannot unset it",
		},
	}
}
