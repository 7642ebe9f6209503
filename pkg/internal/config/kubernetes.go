package config

import (
	"fmt"
	"regexp"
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

func (k *Kubernetes) identity() string {
	return k.Kubeconfig + "\x00" + k.Context + "\x00" + k.Namespace
}

// dnsLabel is the form of a Kubernetes namespace's name, which also has at most 63 characters.
var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

func (s Source) kubernetesErrors() []FieldError {
	var errs []FieldError
	// The API server returns an empty list for an invalid namespace, which would look like a source that declares nothing.
	if name := s.Kubernetes.Namespace; name != "" && (!dnsLabel.MatchString(name) || len(name) > 63) {
		errs = append(errs, FieldError{"kubernetes.namespace", fmt.Sprintf("%q cannot be the name of a Kubernetes namespace", name),
			"name one namespace in lower-case letters, digits and hyphens; a pattern or a list does not work, so give each namespace a source of its own"})
	}
	if len(s.ValuesFiles) > 0 {
		errs = append(errs, FieldError{"valuesFiles", "cannot be read, because a source of custom resources has no files", "write the values under values"})
	}
	return errs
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
