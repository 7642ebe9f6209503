// Package crstatus defines the status that pulsync writes to a custom resource. The CRDs are generated from it.
package crstatus

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Status is the same for every kind.
type Status struct {
	// The generation that the rest of the status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, and ValueMayBeRetained.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The policies that could not be applied.
	FailedPolicies []FailedPolicy `json:"failedPolicies,omitempty"`
}

// FailedPolicy is one policy that could not be applied.
type FailedPolicy struct {
	// The Pulsar name of its resource.
	Resource string `json:"resource"`
	Policy   string `json:"policy"`
	Message  string `json:"message"`
}
