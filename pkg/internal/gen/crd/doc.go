// Package crd holds the root types from which controller-gen derives infra/crds.
// What all kinds share, and the rules in the specs' struct tags, are added by ./generate.
//
// Two sorts of spec field need the Schemaless marker: a json.RawMessage, and text that may be written as a decimal number.
// A blank line between the marker and the field's comment keeps it out of the JSON Schema and the reference page.
//
// +groupName=pulsync.io
// +versionName=v1alpha1
package crd
