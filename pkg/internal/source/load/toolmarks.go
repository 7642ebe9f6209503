package load

import (
	"slices"
	"strings"
)

// effect is what a deployment tool does with an object that has one of its marks. Each effect includes those before it.
type effect int

const (
	// notDeleted objects are kept when their manifest is removed.
	notDeleted effect = iota + 1
	// notUpdated objects are created, and then left as they are.
	notUpdated
	// notApplied objects are not written at all.
	notApplied
)

// mark is an annotation or label of a deployment tool such as Flux, Argo CD or Helm. pulsync honours it too.
type mark struct {
	key string
	// values are those that have the effect, in lower case. If nil, every value except unless has the effect.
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
	// A hook is not part of its release, so it is not removed with it.
	{key: "helm.sh/hook", effect: notDeleted},
	{key: "argocd.argoproj.io/hook", effect: notDeleted},
	{key: "cli-utils.sigs.k8s.io/on-remove", values: []string{"keep"}, effect: notDeleted},
	{key: "client.lifecycle.config.k8s.io/deletion", values: []string{"detach"}, effect: notDeleted},
	{key: "kapp.k14s.io/delete-strategy", values: []string{"orphan"}, effect: notDeleted},
}

// matches tests a comma-separated value, ignoring case. One item is enough for notDeleted. The other effects need all items to match.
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

// strongestMark returns the effect of a manifest's strongest mark, and the mark as it is written. Flux reads its marks from labels too.
func (n objectMeta) strongestMark() (effect, string) {
	for _, m := range marks {
		for _, set := range []map[string]string{n.Annotations, n.Labels} {
			if value, has := set[m.key]; has && m.matches(value) {
				return m.effect, m.key + ": " + value
			}
		}
	}
	return 0, ""
}
