package manifest

// TopicSpec is the spec of a PulsarTopic.
type TopicSpec struct {
	// The topic's name in Pulsar: tenant/namespace/topic, with or without persistent:// or non-persistent://.
	Name   string `json:"name" required:"true"`
	Common `json:",inline"`

	// Picks the prefix of a name that has none. Defaults to true.
	Persistent *bool `json:"persistent,omitempty"`
	// The number of partitions, which can only grow. 0 or omitted creates a topic without partitions.
	Partitions *int32 `json:"partitions,omitempty" min:"0"`

	TopicPolicies `json:",inline"`
	// Policies for every cluster that the topic is replicated to. A cluster's local ones override them.
	Global *TopicPolicies `json:"global,omitempty"`

	// Whether producers without a schema are refused if the topic has one.
	SchemaValidationEnforced *bool `json:"schemaValidationEnforced,omitempty"`
}

// TopicPolicies override those of the topic's namespace.
type TopicPolicies struct {
	SharedPolicies   `json:",inline"`
	TopicReplication `json:",inline"`

	// The most producers. 0 is no limit.
	MaxProducers *int32 `json:"maxProducers,omitempty" min:"0"`
	// The most consumers. 0 is no limit.
	MaxConsumers *int32 `json:"maxConsumers,omitempty" min:"0"`
}
