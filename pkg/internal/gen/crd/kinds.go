package crd

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulsync/pulsync/pkg/internal/source/kube/crstatus"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// PulsarConnection is a cluster that other resources refer to.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.clusterName`
type PulsarConnection struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.ConnectionSpec `json:"spec"`
	Status crstatus.Status         `json:"status,omitempty"`
}

// PulsarTemplate declares resources for each resource that it selects.
type PulsarTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.TemplateSpec `json:"spec"`
	Status crstatus.Status       `json:"status,omitempty"`
}

// PulsarGeoReplication registers another cluster to replicate to.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Destination",type=string,JSONPath=`.spec.destinationConnectionRef.name`
type PulsarGeoReplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.GeoReplicationSpec `json:"spec"`
	Status crstatus.Status             `json:"status,omitempty"`
}

// PulsarNSIsolationPolicy assigns namespaces to brokers.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarNSIsolationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.NSIsolationPolicySpec `json:"spec"`
	Status crstatus.Status                `json:"status,omitempty"`
}

// PulsarResourceGroup is a set of rate limits that namespaces share.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarResourceGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.ResourceGroupSpec `json:"spec"`
	Status crstatus.Status            `json:"status,omitempty"`
}

// PulsarTenant is a Pulsar tenant.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarTenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.TenantSpec `json:"spec"`
	Status crstatus.Status     `json:"status,omitempty"`
}

// PulsarNamespace is a Pulsar namespace and its policies.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarNamespace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.NamespaceSpec `json:"spec"`
	Status crstatus.Status        `json:"status,omitempty"`
}

// PulsarTopic is a Pulsar topic and its policies.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarTopic struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.TopicSpec `json:"spec"`
	Status crstatus.Status    `json:"status,omitempty"`
}

// PulsarSubscription is a subscription to a topic.
// +kubebuilder:printcolumn:name="Topic",type=string,JSONPath=`.spec.topic`
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarSubscription struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.SubscriptionSpec `json:"spec"`
	Status crstatus.Status           `json:"status,omitempty"`
}

// PulsarPermission grants roles access to a namespace, topic or subscription.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.resourceName`
type PulsarPermission struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.PermissionSpec `json:"spec"`
	Status crstatus.Status         `json:"status,omitempty"`
}

// PulsarPackage is code in Pulsar's package store.
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.packageURL`
type PulsarPackage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.PackageSpec `json:"spec"`
	Status crstatus.Status      `json:"status,omitempty"`
}

// PulsarFunction is a Pulsar function.
// +kubebuilder:printcolumn:name="Tenant",type=string,JSONPath=`.spec.tenant`
// +kubebuilder:printcolumn:name="Pulsar namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarFunction struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.FunctionSpec `json:"spec"`
	Status crstatus.Status       `json:"status,omitempty"`
}

// PulsarSink is a Pulsar IO sink.
// +kubebuilder:printcolumn:name="Tenant",type=string,JSONPath=`.spec.tenant`
// +kubebuilder:printcolumn:name="Pulsar namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarSink struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.SinkSpec `json:"spec"`
	Status crstatus.Status   `json:"status,omitempty"`
}

// PulsarSource is a Pulsar IO source.
// +kubebuilder:printcolumn:name="Tenant",type=string,JSONPath=`.spec.tenant`
// +kubebuilder:printcolumn:name="Pulsar namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Pulsar name",type=string,JSONPath=`.spec.name`
type PulsarSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   manifest.SourceSpec `json:"spec"`
	Status crstatus.Status     `json:"status,omitempty"`
}
