package crchange

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
	"github.com/pulsync/pulsync/pkg/internal/source/kube/crstatus"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// A template can speak for thousands of resources, and a status must stay small.
const (
	maxListed  = 20
	maxMessage = 2000
)

const generatedRemedy = "a template generated that resource, so only a terminating PulsarTemplate's annotations count for it; to keep it, remove this object's finalizer"

// finding is what a job learnt about the resources of one object.
type finding struct {
	invalid, failed, withheld, retained []string
	failedPolicies                      []crstatus.FailedPolicy
	// observed means that the job looked at one of them, and unsettled that it skipped one that is not applied.
	observed, unsettled bool
	// recorded means that the ledger still names the object.
	recorded bool
	// unreached is why a terminating object's resources may be on a cluster that the job did not look at.
	unreached string
}

// findings are by file name.
type findings map[string]*finding

func (f findings) file(name string) *finding {
	if f[name] == nil {
		f[name] = &finding{}
	}
	return f[name]
}

func (f findings) of(o *kube.Object) *finding { return cmp.Or(f[o.FileName()], &finding{}) }

func gather(outcome *result.Job) findings {
	f := findings{}
	for _, problem := range outcome.Problems.Of(diag.Error) {
		about := f.file(problem.File)
		problem.File, problem.Line = "", 0
		about.invalid = append(about.invalid, problem.String())
	}
	for _, run := range outcome.Runs {
		f.addRun(run)
	}
	return f
}

// whyIncomplete words, for a terminating object, why a cluster was not looked at.
func whyIncomplete(outcome *result.Job) string {
	lines := []string{"the deletion waits, because a cluster where its resources may be could not be looked at"}
	for _, problem := range outcome.Problems {
		if strings.Contains(problem.File, "."+policy.ConnectionManifest) && problem.Severity != diag.Note {
			problem.Line = 0
			lines = append(lines, problem.String())
		}
	}
	return message(append(lines, "repair that connection, or remove this object's finalizer to leave its resources on the broker")...)
}

func (f findings) addRun(run *result.Run) {
	digests, recordedFiles := map[resource.ID]string{}, map[resource.ID][]string{}
	generated := map[resource.ID]bool{}
	for _, record := range run.Records {
		generated[record.ID] = record.Generated
		digests[record.ID], recordedFiles[record.ID] = record.Digest, record.Files
		for _, file := range record.Files {
			f.file(file).recorded = true
		}
	}
	for _, d := range run.Declared {
		if r := run.Plan.Resource(d.ID); (r == nil || r.MetadataOnly) && digests[d.ID] != plan.Digest(d) {
			for _, file := range d.Files {
				f.file(file).unsettled = true
			}
		}
	}
	for _, r := range run.Resources {
		files := recordedFiles[r.ID]
		if r.Plan.Declared != nil {
			files = r.Plan.Declared.Files
		}
		for _, file := range files {
			f.file(file).add(r, run.Plan.Approval)
			if generated[r.ID] && r.Action == state.Delete && r.Failure != nil && !plan.NeedsApproval(r.Failure) {
				f.file(file).failed = append(f.file(file).failed, generatedRemedy)
			}
		}
	}
}

func (f *finding) add(r *result.Resource, approval *plan.Approval) {
	f.observed = f.observed || !r.Plan.MetadataOnly
	name := r.ID.Subject()
	if r.Failure != nil {
		f.failed = append(f.failed, name+": "+r.Failure.Error())
	} else if r.Withheld != "" {
		f.withheld = append(f.withheld, name+": "+r.Withheld)
	}
	for _, change := range r.Changes {
		if change.Failure != nil && r.Failure == nil {
			f.failed = append(f.failed, name+": "+string(change.Key)+": "+change.Failure.Error())
			f.failedPolicies = append(f.failedPolicies, crstatus.FailedPolicy{Resource: name, Policy: string(change.Key), Message: message(change.Failure.Error())})
		} else if change.Withheld != "" {
			f.withheld = append(f.withheld, name+": "+string(change.Key)+": "+change.Withheld)
		}
	}
	if slices.ContainsFunc(r.Failures(), plan.NeedsApproval) {
		f.failed = slices.Insert(f.failed, 0, approval.Explain())
	}
	for _, warning := range r.Plan.Warnings {
		if warning.MayBeRetained {
			f.retained = append(f.retained, name+": "+warning.Text)
		} else if r.Plan.Declared == nil {
			f.withheld = append(f.withheld, name+": "+warning.Text)
		}
	}
}

// status is the object's next status, as of the generation that the job read, and whether that differs from the one it has.
func (f *finding) status(o *kube.Object, generation int64, runErr error) (crstatus.Status, bool) {
	next := crstatus.Status{ObservedGeneration: generation, Conditions: slices.Clone(o.Status.Conditions)}
	ready := metav1.Condition{Type: manifest.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: generation}
	switch {
	case len(f.invalid) > 0:
		ready.Reason, ready.Message = "Invalid", message(f.invalid...)
	case len(f.failed) > 0:
		ready.Reason, ready.Message = "Failed", message(f.failed...)
	case f.unreached != "" && runErr == nil:
		ready.Reason, ready.Message = "RunFailed", f.unreached
	case runErr != nil && o.Status.ObservedGeneration != generation:
		// The generation is not observed yet, so the next run that works will come back to it.
		ready.Reason, ready.Message, next.ObservedGeneration = "RunFailed", message(runErr.Error()), o.Status.ObservedGeneration
	case runErr != nil || f.unsettled:
		return o.Status, false
	case len(f.withheld) > 0:
		ready.Reason, ready.Message = "NotApplied", message(f.withheld...)
	case o.DeletionTimestamp != nil:
		ready.Reason, ready.Message = "Deleting", "waiting for what depends on it"
	case !f.observed && o.Status.ObservedGeneration == generation && isReason(o, "NotApplied"):
		// Drift that was only reported is still there, for all that this run knows.
		return o.Status, false
	default:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Reconciled"
	}
	meta.SetStatusCondition(&next.Conditions, ready)
	// The operator's second condition would otherwise stay as it left it.
	meta.RemoveStatusCondition(&next.Conditions, "PolicyReady")
	if len(f.retained) > 0 {
		meta.SetStatusCondition(&next.Conditions, metav1.Condition{
			Type: manifest.ConditionValueRetained, Status: metav1.ConditionTrue, ObservedGeneration: generation, Reason: "ReadRefused", Message: message(f.retained...),
		})
	} else if f.observed {
		meta.RemoveStatusCondition(&next.Conditions, manifest.ConditionValueRetained)
	}
	// The operator's definitions would drop the field, and it would differ for ever.
	if !o.IsOperators() {
		next.FailedPolicies = f.failedPolicies[:min(len(f.failedPolicies), maxListed)]
	}
	return next, !reflect.DeepEqual(next, o.Status)
}

func isReason(o *kube.Object, reason string) bool {
	ready := meta.FindStatusCondition(o.Status.Conditions, manifest.ConditionReady)
	return ready != nil && ready.Reason == reason
}

func message(lines ...string) string {
	text := strings.Join(slices.Compact(lines[:min(len(lines), maxListed)]), "; ")
	// Joined errors come a line each.
	return diag.Clip(diag.Printable(strings.ReplaceAll(text, "\n", "; ")), maxMessage)
}
