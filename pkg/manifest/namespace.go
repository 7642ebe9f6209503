package manifest

// NamespaceSpec is the spec of a PulsarNamespace.
type NamespaceSpec struct {
	// The namespace's name in Pulsar: tenant/namespace.
	Name   string `json:"name" required:"true"`
	Common `json:",inline"`

	// The number of bundles to create the namespace with. The broker may split them later.
	Bundles *int32 `json:"bundles,omitempty" min:"1"`

	SharedPolicies       `json:",inline"`
	NamespaceReplication `json:",inline"`

	// The most producers on one topic. 0 is no limit.
	MaxProducersPerTopic *int32 `json:"maxProducersPerTopic,omitempty" min:"0"`
	// The most consumers on one topic. 0 is no limit.
	MaxConsumersPerTopic *int32 `json:"maxConsumersPerTopic,omitempty" min:"0"`
	// Whether producers without a schema are refused on topics that have one.
	SchemaValidationEnforced *bool `json:"schemaValidationEnforced,omitempty"`
	// Whether clients may create topics by using them.
	TopicAutoCreationConfig *TopicAutoCreation `json:"topicAutoCreationConfig,omitempty"`
	// The bookie groups that store the namespace's data.
	BookieAffinityGroup *BookieAffinityGroup `json:"bookieAffinityGroup,omitempty"`
	// Namespaces of one group are spread over different brokers.
	AntiAffinityGroup *string `json:"antiAffinityGroup,omitempty" minLength:"1"`
}

// TopicAutoCreation says whether and how clients create topics.
type TopicAutoCreation struct {
	// Defaults to false.
	Allow *bool `json:"allow,omitempty"`
	// Required when allow is true.
	Type *string `json:"type,omitempty" enum:"partitioned,non-partitioned"`
	// Required when type is partitioned.
	Partitions *int32 `json:"partitions,omitempty" min:"0"`
}

// BookieAffinityGroup names groups from the bookies' rack metadata.
type BookieAffinityGroup struct {
	// The group that is used first.
	Primary string `json:"bookkeeperAffinityGroupPrimary" required:"true" minLength:"1"`
	// The group that is used when the primary has too few bookies.
	Secondary *string `json:"bookkeeperAffinityGroupSecondary,omitempty" minLength:"1"`
}
