package load

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/fieldpath"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// document is one manifest, decoded.
type document struct {
	decode.Decoder
	dialect policy.Dialect
	// kind is nil for a manifest that declares no resource.
	kind     *policy.Kind
	metadata naming
	// spec is an addressable struct of the kind's spec type.
	spec reflect.Value
	// common is a copy of that part of spec, which every load reads.
	common manifest.Common
	// conversion is nil until its turn if the manifest can only be converted in its surroundings.
	conversion *conversion
	// generated means that a PulsarTemplate rendered it, with excludedPaths of its own.
	generated     bool
	excludedPaths []fieldpath.Path
	// templateSettings are what that PulsarTemplate's own annotations ask for.
	templateSettings settings
	// incomplete means that the manifest is only proposed, and a value of it is left out.
	incomplete bool
}

type envelope struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   metadata  `json:"metadata"`
	Spec       yaml.Node `json:"spec" required:"true"`
	Status     yaml.Node `json:"status"`
}

// naming is the part of metadata that means something to us.
type naming struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// metadata takes all that Kubernetes adds, so that `kubectl get -o yaml` is a valid manifest.
type metadata struct {
	naming

	ClusterName                yaml.Node `json:"clusterName"`
	CreationTimestamp          yaml.Node `json:"creationTimestamp"`
	DeletionGracePeriodSeconds yaml.Node `json:"deletionGracePeriodSeconds"`
	DeletionTimestamp          yaml.Node `json:"deletionTimestamp"`
	Finalizers                 yaml.Node `json:"finalizers"`
	GenerateName               yaml.Node `json:"generateName"`
	Generation                 yaml.Node `json:"generation"`
	ManagedFields              yaml.Node `json:"managedFields"`
	OwnerReferences            yaml.Node `json:"ownerReferences"`
	ResourceVersion            yaml.Node `json:"resourceVersion"`
	SelfLink                   yaml.Node `json:"selfLink"`
	UID                        yaml.Node `json:"uid"`
}

func parse(file string, root *yaml.Node, dialect policy.Dialect, kindName string) *document {
	doc := &document{Decoder: decode.Decoder{File: file, Lenient: dialect.Lenient}, dialect: dialect}
	specType := reflect.TypeFor[manifest.ConnectionSpec]()
	for _, kind := range policy.Kinds() {
		if kind.Manifest == kindName {
			doc.kind, specType = kind, kind.Spec
		}
	}
	var outer envelope
	decode.Into(&doc.Decoder, root, "", &outer)
	doc.metadata = outer.Metadata.naming
	doc.spec = reflect.New(specType).Elem()
	if !outer.Spec.IsZero() {
		doc.Value(&outer.Spec, "spec", doc.spec)
		doc.refuseUnfilled(&outer.Spec, "spec")
	}
	if doc.SawUnknown && doc.Misspelt == "" {
		doc.Misspelt = misplacedField(root, specType)
	}
	if doc.kind != nil {
		doc.common = doc.spec.FieldByName("Common").Interface().(manifest.Common)
	}
	return doc
}

// misplacedField finds a field of the spec that is indented too little.
func misplacedField(root *yaml.Node, spec reflect.Type) string {
	for _, pair := range decode.Pairs(root) {
		if _, isField := decode.FieldNamed(spec, pair.Key.Value); isField {
			return pair.Key.Value
		}
	}
	return ""
}

// clone returns a document with problems of its own.
func (d *document) clone() *document {
	own := *d
	own.Problems = slices.Clone(d.Problems)
	return &own
}

// parseSecret keeps a Kubernetes Secret for connections to refer to. Its faults are not ours to report.
func parseSecret(file string, root *yaml.Node) *document {
	doc := &document{Decoder: decode.Decoder{File: file}}
	var values secretSpec
	decode.Into(&doc.Decoder, decode.Child(root, "metadata"), "metadata", &doc.metadata)
	decode.Into(&doc.Decoder, decode.Child(root, "data"), "data", &values.data)
	decode.Into(&doc.Decoder, decode.Child(root, "stringData"), "stringData", &values.stringData)
	doc.spec = reflect.ValueOf(values)
	return doc
}

func (d *document) connectionName(fallback string) string {
	if ref := d.common.ConnectionRef; ref != nil {
		return ref.Name
	}
	return fallback
}

func (d *document) input() *policy.Input {
	return &policy.Input{
		Spec: d.spec, Dialect: d.dialect,
		Report: func(severity diag.Severity, field, message, remedy string) {
			d.Report(severity, "spec."+field, message, remedy)
		},
	}
}

// policyPlace locates the first of a policy's fields that the manifest has.
func (d *document) policyPlace(p *policy.Policy) (diag.Place, bool) {
	for _, field := range p.Fields() {
		if d.Has("spec." + field) {
			return d.Place("spec." + field), true
		}
	}
	return d.Place("spec"), false
}
