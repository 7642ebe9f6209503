// Package crd holds the root types from which controller-gen derives infra/crds.
// What all kinds share, and the rules in the specs' struct tags, are added by ./generate.
// A json.RawMessage in a spec needs the Schemaless marker, a blank line above its comment so that no other generator sees it.
//
// +groupName=pulsync.io
// +versionName=v1alpha1
package crd
