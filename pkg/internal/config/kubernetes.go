package config

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
)

// Kubernetes is a source that consists of the custom resources in one Kubernetes namespace.
type Kubernetes struct {
	Namespace string `json:"namespace" required:"true"`
	// Operator also reads pulsar-resources-operator's resources. Stop the operator first.
	Operator bool `json:"operator"`
	// SelectsNamespaces lets a PulsarTemplate select Kubernetes namespaces.
	SelectsNamespaces bool `json:"selectsNamespaces"`
	// Kubeconfig and Context default to the pod's service account, or else to kubectl's.
	Kubeconfig string `json:"kubeconfig"`
	Context    string `json:"context"`
	// HintSecret signs the hints that `pulsync watch` sends to the webhook.
	HintSecret     secret.Text `json:"hintSecret"`
	HintSecretFile string      `json:"hintSecretFile"`
}

// The functions that reconcile a source.
const (
	GitPush  = "gitpush"
	CRChange = "crchange"
)

// Function names the function that reconciles the source. It is empty for a source that only the CLI applies.
func (s Source) Function() string {
	switch {
	case s.Git != nil:
		return GitPush
	case s.Kubernetes != nil:
		return CRChange
	}
	return ""
}

// Triggered lists the sources that a function reconciles.
func (c *Config) Triggered() []Source {
	return slices.DeleteFunc(slices.Clone(c.Sources), func(s Source) bool { return s.Function() == "" })
}

// denyByDefault limits a Kubernetes source to what its configuration names, because anyone with access to the namespace can write its resources.
func (s *Source) denyByDefault() {
	if s.Scope.Tenants == nil {
		s.Scope.Tenants = []string{}
	}
	if s.Scope.Connections == nil && !s.DefinesConnections {
		s.Scope.Connections = []string{s.Connection}
	}
}
