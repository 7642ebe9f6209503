// Package crdtest tests the generated CRDs and the roles in infra against a real Kubernetes API server.
package crdtest
