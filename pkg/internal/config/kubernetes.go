package config

import "slices"

// Kubernetes is the custom resources of one Kubernetes namespace.
type Kubernetes struct {
	Namespace string `json:"namespace" required:"true"`
}

// The functions that reconcile a source.
const (
	GitPush  = "gitpush"
	CRChange = "crchange"
)

// Function names the function that reconciles the source. It is empty for one that only the CLI applies.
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
