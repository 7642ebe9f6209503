package manifest

// TenantSpec declares a Pulsar tenant.
type TenantSpec struct {
	// The tenant's name in Pulsar.
	Name   string `json:"name" required:"true"`
	Common `json:",inline"`

	// Roles that administer the tenant.
	AdminRoles *[]string `json:"adminRoles,omitempty"`

	TenantReplication `json:",inline"`
}
