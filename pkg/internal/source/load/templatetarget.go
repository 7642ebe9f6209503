package load

import (
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var targetKinds = []resource.Kind{resource.Tenant, resource.Namespace, resource.Topic}

const kubernetesNamespace = "Namespace"

// target is something that a PulsarTemplate can match.
type target struct {
	kind, name, tenant, namespace string
	labels, annotations           map[string]string

	// The output inherits connectionRef, and the Kubernetes namespace in which that is resolved.
	connectionRef     *manifest.Reference
	manifestNamespace string
	// origins declare the target. While one is unreadable, what was generated for the target is kept.
	origins []string
}

func targetOf(m *merged) *target {
	first := m.parts[0]
	return &target{
		kind: first.kind.Manifest, name: m.ID.Name, tenant: m.ID.Tenant(), namespace: m.ID.Namespace(),
		labels: m.Labels, annotations: m.Annotations,
		connectionRef: first.common.ConnectionRef, manifestNamespace: first.metadata.Namespace, origins: slices.Clone(m.origins),
	}
}

func (t *target) messageSuffix() string { return " (rendered for " + t.name + ")" }

// data returns the fields that a template can read, such as .Name.
func (t *target) data(values map[string]any) map[string]any {
	return map[string]any{
		"Kind": t.kind, "Name": t.name, "LocalName": path.Base(t.name), "Tenant": t.tenant, "Namespace": t.namespace,
		"Labels": asDict(t.labels), "Annotations": asDict(t.annotations), "Values": values,
	}
}

// asDict converts to the only type of map that Sprig's functions accept.
func asDict(texts map[string]string) map[string]any {
	dict := make(map[string]any, len(texts))
	for key, text := range texts {
		dict[key] = text
	}
	return dict
}

func (t *target) matches(spec manifest.TemplateSpec) bool {
	return (len(spec.Kinds) == 0 && t.kind != kubernetesNamespace || slices.Contains(spec.Kinds, t.kind)) &&
		satisfies(t.labels, spec.LabelSelector) && satisfies(t.annotations, spec.AnnotationSelector)
}

// satisfies matches a selector. Kubernetes' own matcher cannot be used, because it refuses the free text of annotations.
func satisfies(set map[string]string, selector *manifest.LabelSelector) bool {
	if selector == nil {
		return true
	}
	for key, want := range selector.MatchLabels {
		if value, has := set[key]; !has || value != want {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(r manifest.LabelRequirement) bool {
		value, found := set[r.Key]
		found = found && (len(r.Values) == 0 || slices.Contains(r.Values, value))
		return found != (r.Operator == "In" || r.Operator == "Exists")
	})
}

func checkTemplateSelector(d *decode.Decoder, spec *yaml.Node, name string, selector *manifest.LabelSelector) {
	if selector == nil {
		return
	}
	for _, pair := range decode.Pairs(decode.Child(decode.Child(spec, name), "matchLabels")) {
		// Decoding drops a null, which would make the selector match more.
		if decode.IsNull(pair.Value) {
			d.Report(diag.Error, "spec."+name+".matchLabels."+pair.Key.Value, "has no value", `give one, or "" for empty text`)
		}
	}
	for i, r := range selector.MatchExpressions {
		at := fmt.Sprintf("spec.%s.matchExpressions[%d].values", name, i)
		switch compares := r.Operator == "In" || r.Operator == "NotIn"; {
		case compares && len(r.Values) == 0:
			d.Report(diag.Error, at, "is required for "+r.Operator, "list at least one value")
		case !compares && r.Operator != "" && len(r.Values) > 0:
			d.Report(diag.Error, at, "is not allowed for "+r.Operator, "remove it, or use In or NotIn")
		}
	}
}
