package crchange

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
	"github.com/pulsync/pulsync/pkg/internal/source/kube/crstatus"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// These limits keep a status small, although one template can generate thousands of resources.
const (
	maxListed  = 20
	maxMessage = 2000
)

// statusOf returns an object's next status, for the generation that the job read, and whether it differs from the current one.
func (s *summary) statusOf(o *kube.Object, generation int64) (next crstatus.Status, changed bool) {
	f := s.findings.of(o)
	previous := meta.FindStatusCondition(o.Status.Conditions, manifest.ConditionReady)
	next = crstatus.Status{ObservedGeneration: generation, Conditions: slices.Clone(o.Status.Conditions)}
	ready := metav1.Condition{Type: manifest.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: generation}
	switch {
	case len(f.invalid) > 0:
		ready.Reason, ready.Message = "Invalid", message(f.invalid...)
	case len(f.failed) > 0:
		ready.Reason, ready.Message = "Failed", message(f.failed...)
	case s.unchecked != "" && s.stopped == nil && o.IsDeleting() && !o.IsConnection():
		ready.Reason, ready.Message = "RunFailed", s.unchecked
	case s.stopped != nil && o.Status.ObservedGeneration != generation:
		// The generation stays unobserved, so that the next successful run reports on it.
		ready.Reason, ready.Message, next.ObservedGeneration = "RunFailed", message(s.stopped.Error()), o.Status.ObservedGeneration
	case s.stopped != nil || f.skipped:
		return o.Status, false
	case len(f.withheld) > 0:
		ready.Reason, ready.Message = "NotApplied", message(f.withheld...)
	case o.IsDeleting():
		ready.Reason, ready.Message = "Deleting", "waiting for what depends on it"
	case !f.observed && o.Status.ObservedGeneration == generation && previous != nil && previous.Reason == "NotApplied":
		// This run did not read the resources, so drift that an earlier run reported may still be there.
		return o.Status, false
	default:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Reconciled"
	}
	meta.SetStatusCondition(&next.Conditions, ready)
	// PolicyReady is a condition of pulsar-resources-operator, which would otherwise stay forever.
	meta.RemoveStatusCondition(&next.Conditions, "PolicyReady")
	if len(f.retained) > 0 {
		meta.SetStatusCondition(&next.Conditions, metav1.Condition{
			Type: manifest.ConditionValueRetained, Status: metav1.ConditionTrue, ObservedGeneration: generation, Reason: "ReadRefused", Message: message(f.retained...),
		})
	} else if f.observed {
		meta.RemoveStatusCondition(&next.Conditions, manifest.ConditionValueRetained)
	}
	// The operator's CRDs would drop the field, and every run would then patch the status again.
	if !o.InOperatorGroup() {
		next.FailedPolicies = f.failedPolicies[:min(len(f.failedPolicies), maxListed)]
	}
	return next, !reflect.DeepEqual(next, o.Status)
}

func message(lines ...string) string {
	text := strings.Join(slices.Compact(lines[:min(len(lines), maxListed)]), "; ")
	// errors.Join puts each error on a line of its own.
	return diag.Clip(diag.Printable(strings.ReplaceAll(text, "\n", "; ")), maxMessage)
}
