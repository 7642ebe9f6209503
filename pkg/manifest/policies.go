package manifest

// SharedPolicies are the policies that namespaces and topics spell alike.
type SharedPolicies struct {
	// How long acknowledged messages are kept. -1 is no limit, and so is omitting it beside retentionSize.
	RetentionTime *Duration `json:"retentionTime,omitempty"`
	// How much acknowledged data is kept. -1 is no limit, and so is omitting it beside retentionTime.
	RetentionSize *Quantity `json:"retentionSize,omitempty"`

	// The most unacknowledged data. It must be below retentionSize.
	BacklogQuotaLimitSize *Quantity `json:"backlogQuotaLimitSize,omitempty"`
	// The greatest age of unacknowledged data. It must be below retentionTime.
	BacklogQuotaLimitTime *Duration `json:"backlogQuotaLimitTime,omitempty"`
	// What the broker does when a backlog quota is exceeded.
	BacklogQuotaRetentionPolicy *string `json:"backlogQuotaRetentionPolicy,omitempty" enum:"producer_request_hold,producer_exception,consumer_backlog_eviction"`
	// The same for the time quota alone, where it differs from the size quota's.
	BacklogQuotaTimeRetentionPolicy *string `json:"backlogQuotaTimeRetentionPolicy,omitempty" enum:"producer_request_hold,producer_exception,consumer_backlog_eviction"`
	// Limits the manifest to one of the two quotas.
	BacklogQuotaType *string `json:"backlogQuotaType,omitempty" enum:"destination_storage,message_age"`

	// How long a message may stay unacknowledged. 0 is for ever.
	MessageTTL *Duration `json:"messageTTL,omitempty"`
	// The most consumers on one subscription. 0 is no limit.
	MaxConsumersPerSubscription *int32 `json:"maxConsumersPerSubscription,omitempty" min:"0"`
	// Whether the broker drops messages that a producer sends twice.
	Deduplication *bool `json:"deduplication,omitempty"`
	// The backlog, in bytes, at which a topic is compacted. 0 is never.
	CompactionThreshold *int64 `json:"compactionThreshold,omitempty" min:"0"`
	// Whether and when the broker deletes idle topics.
	InactiveTopicPolicies *InactiveTopicPolicies `json:"inactiveTopicPolicies,omitempty"`
}

// InactiveTopicPolicies says whether and when the broker deletes idle topics.
type InactiveTopicPolicies struct {
	// Defaults to false.
	DeleteWhileInactive *bool `json:"deleteWhileInactive,omitempty"`
	// What counts as idle. Required when deleteWhileInactive is true.
	InactiveTopicDeleteMode *string `json:"inactiveTopicDeleteMode,omitempty" enum:"delete_when_no_subscriptions,delete_when_subscriptions_caught_up"`
	// How long a topic may be idle. Required when deleteWhileInactive is true.
	MaxInactiveDurationInSeconds *int32 `json:"maxInactiveDurationInSeconds,omitempty" min:"0"`
}
