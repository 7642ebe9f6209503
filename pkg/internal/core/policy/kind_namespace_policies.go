package policy

import "net/http"

func namespacePolicies() []*Policy {
	return []*Policy{
		{Name: bundlesName, Form: count, CreateOnly: true, document: place("bundles", "numBundles"), read: readBundles, initial: checkBundles},
		{
			Name: "bookieAffinity", field: "bookieAffinityGroup", Form: bookieAffinity, path: "persistence/bookieAffinity",
			Prerequisite: true, Superuser: true, SuperuserRead: true, OperatorClears: true,
			read: readBookieAffinity, before: pinBundles,
		},
		{
			Name: "antiAffinity", field: "antiAffinityGroup", Form: antiAffinity, path: "antiAffinity", OperatorClears: true,
			read: readText, set: setText, before: pinBundles,
		},
		{Name: retentionName, Form: retention, impact: retentionImpact, document: place("retention_policies")},
		quota(sizeQuotaName, sizeQuota, sizeQuotaType),
		quota(timeQuotaName, timeQuota, timeQuotaType),
		{Name: "messageTTL", Form: timeToLive, impact: timeToLiveImpact, document: place("message_ttl_in_seconds")},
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
		{Name: inactiveTopicsName, Form: inactiveTopics, impact: inactiveTopicsImpact, document: place("inactive_topic_policies"), OperatorClears: true},
		{Name: "subscriptionExpirationTime", Form: subscriptionExpiry, impact: subscriptionExpiryImpact, document: place("subscription_expiration_time_minutes")},
		{Name: "maxTopicsPerNamespace", Form: count, document: place("max_topics_per_namespace")},
		{Name: "maxSubscriptionsPerTopic", Form: count, document: place("max_subscriptions_per_topic")},
		{Name: "maxUnAckedMessagesPerConsumer", Form: count, path: "maxUnackedMessagesPerConsumer", document: place("max_unacked_messages_per_consumer")},
		{Name: "maxUnAckedMessagesPerSubscription", Form: count, path: "maxUnackedMessagesPerSubscription", document: place("max_unacked_messages_per_subscription")},
		{Name: "deduplicationSnapshotInterval", Form: secondCount, document: place("deduplicationSnapshotIntervalSeconds"), remove: removeByEmptyWrite},
		{Name: "autoSubscriptionCreation", Form: autoSubscriptionCreation, document: place("autoSubscriptionCreationOverride")},
		{Name: "subscriptionTypesEnabled", Form: subscriptionTypes, document: place("subscription_types_enabled")},
		{Name: "subscriptionAuthMode", Form: subscriptionAuthMode, document: place("subscription_auth_mode"), Reset: `"None"`},
		{Name: "encryptionRequired", Form: flag, document: place("encryption_required"), Reset: "false"},
		{
			Name: "delayedDelivery", Form: delayedDelivery, document: place("delayed_delivery_policies"),
			// The create body would let a tenant admin set what they can neither change nor remove.
			Superuser: true, notAtCreation: true,
		},
		{Name: "dispatcherPauseOnAckStatePersistent", Form: flag, document: place(pauseField), Reset: "false", set: setByMethod},
		{Name: "persistence", field: "persistencePolicies", Form: persistence, path: "persistence", document: place("persistence")},
		{Name: "offload", Form: namespaceOffload, read: readNamespaceOffload, set: setNamespaceOffload, remove: removeNamespaceOffload},

		// The record keys rates by the cluster's name, which their own endpoints do without.
		{Name: "dispatchRate", Form: dispatchRate(noLimit)},
		{Name: "subscriptionDispatchRate", Form: dispatchRate(noLimit)},
		{Name: "replicatorDispatchRate", Form: dispatchRate(noLimit)},
		{Name: "publishRate", Form: publishRate(noLimit)},
		{Name: "subscribeRate", Form: subscribeRate},

		// Only their own endpoints check that the broker knows the name, or the policy.
		{Name: "resourceGroup", Form: resourceGroupChoice, path: "resourcegroup", document: place("resource_group_name"), notAtCreation: true, set: setByPath},
		{Name: "entryFilters", Form: entryFilters, document: place("entryFilters"), notAtCreation: true},
		{Name: "allowedTopicPropertyKeysForMetrics", Form: metricKeys, document: place("allowed_topic_property_keys_for_metrics"), notAtCreation: true},

		{Name: strategyName, Form: schemaStrategy, method: http.MethodPut, document: place("schema_compatibility_strategy"), Reset: undefinedStrategy},
		{Name: olderStrategyName, Form: olderSchemaStrategy, method: http.MethodPut, document: place("schema_auto_update_compatibility_strategy"), remove: removeByEmptyWrite},
		{
			Name: "isAllowAutoUpdateSchema", Form: flag.with(Samples{Set: "false", Zero: "true", Changed: "false"}), document: place("is_allow_auto_update_schema"),
			Reset: "true", Optional: true, NotRemovableReason: "a namespace cannot go back to the broker's own setting",
		},
		{Name: propertiesName, Form: properties, Family: true, method: http.MethodPut, document: place("properties"), set: setProperty, remove: removeNamespaceProperty},

		// The lists of clusters stay out of the create request, where one refused cluster would fail the whole namespace.
		{
			Name: replicationName, Form: replicationClusters.checked(checkAllowedClusters).form(), path: "replication",
			document: place("replication_clusters"), notAtCreation: true, impact: clustersImpact, set: setNamespaceReplication,
			NotRemovableReason: "dropping a cluster deletes data; to stop replicating, list only the local cluster",
		},
		{
			Name: allowedClustersName, Form: clusterNames("[standalone]", "[west, standalone]").checked(checkAllowedClusters).form(),
			document: place("allowed_clusters"), notAtCreation: true, impact: clustersImpact, rank: aroundReplication,
			NotRemovableReason: "the broker cannot unset it",
		},
	}
}
