package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// operatorManaged set to "false" on a PulsarConnection pauses pulsar-resources-operator.
const operatorManaged = "cloud.streamnative.io/managed"

// effect is what another tool does about an object that bears one of its marks. Each includes those before it.
type effect int

const (
	// notDeleted objects stay when their manifest goes.
	notDeleted effect = iota + 1
	// notUpdated objects are created, and then left as they are.
	notUpdated
	// notApplied objects are not written at all.
	notApplied
)

// mark is an annotation or a label of a deployment tool.
type mark struct {
	key string
	// values are those that have the effect, in lower case. With none, every value but unless has it.
	values []string
	unless string
	effect effect
}

// marks has the strongest effects first.
var marks = []mark{
	{key: "kustomize.toolkit.fluxcd.io/reconcile", values: []string{"disabled"}, effect: notApplied},
	{key: "kustomize.toolkit.fluxcd.io/ssa", values: []string{"ignore"}, effect: notApplied},
	{key: "fluxcd.io/ignore", values: []string{"true"}, effect: notApplied},
	{key: "config.kubernetes.io/local-config", unless: "false", effect: notApplied},
	{key: "argocd.argoproj.io/hook", values: []string{"skip", "syncfail", "predelete", "postdelete"}, effect: notApplied},
	{key: "helm.sh/hook", values: []string{"test", "test-success", "test-failure", "pre-delete", "post-delete"}, effect: notApplied},

	{key: "kustomize.toolkit.fluxcd.io/ssa", values: []string{"ifnotpresent"}, effect: notUpdated},

	{key: "argocd.argoproj.io/sync-options", values: []string{"prune=false", "delete=false", "prune=confirm", "delete=confirm"}, effect: notDeleted},
	{key: "kustomize.toolkit.fluxcd.io/prune", unless: "enabled", effect: notDeleted},
	{key: "helm.sh/resource-policy", values: []string{"keep"}, effect: notDeleted},
	// A hook is no part of its release, so it is not removed with it.
	{key: "helm.sh/hook", effect: notDeleted},
	{key: "argocd.argoproj.io/hook", effect: notDeleted},
	{key: "cli-utils.sigs.k8s.io/on-remove", values: []string{"keep"}, effect: notDeleted},
	{key: "client.lifecycle.config.k8s.io/deletion", values: []string{"detach"}, effect: notDeleted},
	{key: "kapp.k14s.io/delete-strategy", values: []string{"orphan"}, effect: notDeleted},
}

// matches takes a list with commas, in any case. One item is enough to keep an object, but all must say not to apply it.
func (m mark) matches(text string) bool {
	items := strings.Split(strings.ToLower(strings.Join(strings.Fields(text), "")), ",")
	hasEffect := func(item string) bool {
		return slices.Contains(m.values, item) || m.values == nil && item != m.unless
	}
	if m.effect == notDeleted {
		return slices.ContainsFunc(items, hasEffect)
	}
	return !slices.ContainsFunc(items, func(item string) bool { return !hasEffect(item) })
}

// foundMark is a mark on a manifest. Its zero value is no mark.
type foundMark struct {
	effect effect
	// text is the mark as it is written.
	text string
}

// strongestMark looks at labels too, where Flux also takes its marks.
func (n naming) strongestMark() foundMark {
	for _, m := range marks {
		for _, set := range []map[string]string{n.Annotations, n.Labels} {
			if value, has := set[m.key]; has && m.matches(value) {
				return foundMark{m.effect, m.key + ": " + value}
			}
		}
	}
	return foundMark{}
}

// effectOf is what a mark means in this source. On a custom resource it speaks to the tool that
// writes the object to Kubernetes, so the object itself is applied as it stands there.
func (l *loader) effectOf(m foundMark) effect {
	if l.snapshot.Kubernetes != nil {
		return min(m.effect, notDeleted)
	}
	return m.effect
}

func (n naming) pausesOperator() bool {
	return strings.EqualFold(strings.TrimSpace(n.Annotations[operatorManaged]), "false")
}

// warnOfMisplacedPause is for every kind but PulsarConnection.
func (l *loader) warnOfMisplacedPause(doc *document) {
	if doc.metadata.pausesOperator() {
		l.Problems.Add(diag.Warning, doc.Place(annotationField(operatorManaged)), "has no effect here, since it pauses only a PulsarConnection",
			`move it there, or write pulsync.io/suspend: "true"`)
	}
}

// pauseConnections fills Result.Paused. A configured connection that takes a paused one's place is paused too.
func (l *loader) pauseConnections() {
	for _, d := range l.definitions {
		if d.paused == "" {
			continue
		}
		name := d.metadata.Name
		if _, configured := l.Config.Connection(name); !configured {
			name = l.nameOf(d)
		}
		l.Paused = union(l.Paused, map[string]string{name: d.paused})
	}
}

// pauseOf gives the reason why a PulsarConnection is paused, if it is.
func pauseOf(doc *document) string {
	annotation := ""
	switch asks := doc.settings(); {
	case doc.metadata.pausesOperator():
		annotation = operatorManaged + `: "false"`
	case asks.suspend:
		annotation = `pulsync.io/suspend: "true"`
	default:
		return ""
	}
	return fmt.Sprintf("the PulsarConnection %q (%s) is paused by %s", doc.metadata.Name, doc.File, annotation)
}
