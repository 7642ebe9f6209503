package manifest

// TenantReplication says which clusters a tenant may use.
type TenantReplication struct {
	// Clusters that the tenant may use. Without it, a new tenant gets every cluster.
	AllowedClusters *[]string `json:"allowedClusters,omitempty"`
}

// NamespaceReplication says where a namespace's messages go.
type NamespaceReplication struct{}

// TopicReplication says where a topic's messages go.
type TopicReplication struct{}
