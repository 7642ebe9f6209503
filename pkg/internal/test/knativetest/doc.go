// Package knativetest tests the built functions as separate processes, joined as infra/knative says,
// and validates the manifests in infra/ on a real kube-apiserver.
package knativetest
