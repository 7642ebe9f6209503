// Package reference generates the manifests' JSON Schema and the reference page from the spec types and the policy table.
package reference

//go:generate go test . -run TestGeneratedFilesAreFresh -update
