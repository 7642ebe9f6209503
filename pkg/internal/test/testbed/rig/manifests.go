package rig

import (
	"strings"

	"github.com/pulsync/pulsync/pkg/manifest"
)

// Manifest is one YAML document.
type Manifest struct {
	APIVersion, Kind, Name string
	// Labels, Annotations and Spec are YAML flow mappings without their braces, such as "a: 1, b: 2".
	Labels, Annotations, Spec string
}

// Kind returns a manifest in pulsync's API group.
func Kind(kind, spec string) Manifest {
	return Manifest{APIVersion: manifest.APIVersion, Kind: kind, Name: "m", Spec: spec}
}

// Tenant declares $T.
func Tenant(fields string) Manifest { return Kind("PulsarTenant", `name: "$T", `+fields) }

// Namespace declares $T/ns.
func Namespace(fields string) Manifest { return Kind("PulsarNamespace", `name: "$T/ns", `+fields) }

// Topic declares a topic in $T/ns.
func Topic(name, fields string) Manifest {
	return Kind("PulsarTopic", `name: "$T/ns/`+name+`", `+fields)
}

// Operator moves the manifest to the operator's API group.
func (m Manifest) Operator() Manifest {
	m.APIVersion = manifest.OperatorAPIVersion
	return m
}

// Annotated gives the manifest annotations.
func (m Manifest) Annotated(annotations string) Manifest {
	m.Annotations = annotations
	return m
}

// Labelled gives the manifest labels.
func (m Manifest) Labelled(labels string) Manifest {
	m.Labels = labels
	return m
}

// Named gives the manifest a metadata.name.
func (m Manifest) Named(name string) Manifest {
	m.Name = name
	return m
}

// YAML joins manifests into one file's text.
func YAML(manifests ...Manifest) string {
	var text strings.Builder
	for _, m := range manifests {
		text.WriteString("---\napiVersion: " + m.APIVersion + "\nkind: " + m.Kind +
			"\nmetadata: {name: " + m.Name + ", labels: {" + m.Labels + "}, annotations: {" + m.Annotations + "}}\nspec: {" + m.Spec + "}\n")
	}
	return text.String()
}
