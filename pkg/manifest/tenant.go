package manifest

// TenantSpec is the spec of a PulsarTenant.
type TenantSpec struct {
	// The tenant's name in Pulsar.
	Name   string `json:"name" required:"true"`
	Common `json:",inline"`

	// Roles that administer the tenant.
	AdminRoles *[]string `json:"adminRoles,omitempty"`

	TenantReplication `json:",inline"`
}
