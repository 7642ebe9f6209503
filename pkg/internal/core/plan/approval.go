package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/impact"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// maxReasons limits how many per-resource reasons an approval lists. The plan still shows every step that waits.
const maxReasons = 5

// ApproveComment is the comment that approves a plan on a pull request, once the plan's id is appended.
const ApproveComment = "/pulsync approve "

// Approval describes the steps of a plan that a person must approve.
type Approval struct {
	// ID is a digest of exactly the steps that need approval. It changes when they do, and not with other edits.
	ID      string   `json:"id"`
	Reasons []string `json:"reasons"`
	Command string   `json:"command"`
	// Comment is the comment that approves on a pull request. It is empty if none can.
	Comment string `json:"comment,omitempty"`
	Given   bool   `json:"given"`
	// IDs are all the ids that approve the plan, and ID is the first.
	IDs []string `json:"-"`
	// Steps are the sorted digests of the steps. Each begins with the StepPrefix of what it writes.
	Steps []string `json:"-"`
	// Origins are the custom resources whose annotation may approve the plan, and GivenOn is the one whose annotation has.
	Origins []string `json:"-"`
	GivenOn string   `json:"-"`
}

// errNeedsApproval is the failure of every step that waits for approval.
var errNeedsApproval = errors.New("needs approval")

// NeedsApproval reports whether a failure is a wait for approval.
func NeedsApproval(err error) bool { return errors.Is(err, errNeedsApproval) }

// step is something that may need approval: one change or, if change is nil, everything that the plan does to a resource.
type step struct {
	*Resource
	change *Change
}

// approvalList collects the steps that need approval, and why.
type approvalList struct {
	steps []step
	// reasons are about the run as a whole, and resourceReasons each about one resource.
	reasons, resourceReasons []string
}

func (list *approvalList) addForResource(reason string, steps ...step) {
	list.resourceReasons, list.steps = append(list.resourceReasons, reason), append(list.steps, steps...)
}

func (list *approvalList) add(reason string, steps ...step) {
	if len(steps) > 0 && !slices.Contains(list.reasons, reason) {
		list.reasons = append(list.reasons, reason)
	}
	list.steps = append(list.steps, steps...)
}

// steps lists what the plan does to a resource. A resource that is created or removed is one step, together with its policies.
func (r *Resource) steps() []step {
	if r.Proceeds() && (r.Action != "" || r.Declared == nil && r.Writes()) {
		return []step{{Resource: r}}
	}
	var steps []step
	for _, change := range r.Writable() {
		steps = append(steps, step{r, change})
	}
	return steps
}

// changes lists the changes that the step writes.
func (s step) changes() []*Change {
	if s.change != nil {
		return []*Change{s.change}
	}
	return s.Writable()
}

// removes reports whether the step deletes, releases, revokes or unsets something.
func (s step) removes() bool {
	if s.change != nil {
		return s.change.After.IsUnset()
	}
	return s.Declared == nil
}

// requireApproval finds the steps that are too risky to take unattended, and fails them unless they are approved.
func (d *Draft) requireApproval(reasonToWithhold func(resource.ID) string) {
	var list approvalList
	var budgeted, gone []step
	isDropped := map[resource.ID]bool{}
	for _, removal := range d.removals {
		isDropped[removal.Record.ID] = removal.droppedFromList
	}
	for _, r := range d.Resources {
		whole := step{Resource: r}
		// A custom resource that someone has deleted is not missing by mistake, so a release that loses nothing need not wait.
		isLetGo := r.Action == state.Release && d.in.Gaps.Any(d.filesOf(r), resource.Deleting)
		if r.Declared == nil && (r.Action != "" || len(r.Changes) > 0) && !isLetGo {
			gone = append(gone, whole)
		}
		if r.Action == state.Delete || r.revokes() && !isDropped[r.ID] {
			budgeted = append(budgeted, whole)
		}
		if r.Action == state.Delete && r.Live.Blockers.Risk != "" {
			list.addForResource(r.ID.String()+d.inFiles(r)+" is deleted although "+r.Live.Blockers.Risk, whole)
		}
		// A withheld step must not fail the run, so it asks for approval only once it could be written.
		if reasonToWithhold(r.ID) == "" {
			d.findStepsToApprove(&list, r)
		}
	}
	d.findJoinedRoles(&list)
	switch pending := len(budgeted) + d.uncountedRemovals; {
	case d.in.Kubernetes.Terminating:
		// Both rules guard against a mistake that can still be undone, and the deletion of a Kubernetes namespace cannot.
	case d.in.Empty && len(gone) > 0:
		list.add("the source has become empty", gone...)
	case pending > d.in.Budget:
		list.add(fmt.Sprintf("%d %s are pending, and the budget is %d", pending, describeRemovals(budgeted), d.in.Budget), budgeted...)
	}
	if len(list.steps) > 0 {
		d.awaitApproval(list)
	}
}

// findStepsToApprove finds the steps on one resource that need approval whatever else the plan does.
func (d *Draft) findStepsToApprove(list *approvalList, r *Resource) {
	for _, s := range r.steps() {
		if reason := d.in.WritesNeedApproval; reason != "" {
			list.add(reason, s)
		}
		if reason := d.in.RemovalsNeedApproval; reason != "" && s.removes() {
			list.add(reason, s)
		}
		if reason := d.whyItIsRisky(s); reason != "" {
			list.addForResource(reason, s)
		}
		for _, change := range s.changes() {
			if reason := r.Kind().Policy(change.Key).WhyItNeedsApproval(change.Edit); reason != "" {
				list.addForResource(fmt.Sprintf("%s of %s%s %s", change.Key, r.ID, d.inFiles(r), reason), s)
			}
		}
	}
	for _, ruled := range r.toApprove {
		if steps := slices.DeleteFunc(r.steps(), func(s step) bool { return s.change != nil && !slices.Contains(ruled.changes, s.change) }); len(steps) > 0 {
			list.addForResource(r.ID.String()+d.inFiles(r)+" "+ruled.reason, steps...)
		}
	}
	if owner, steps := d.stepsOnOtherOwner(r); len(steps) > 0 {
		list.addForResource(fmt.Sprintf("%s%s changes what source %q created or adopted, and no stated scope allows that", r.ID, d.inFiles(r), owner), steps...)
	}
}

// whyItIsRisky says which impact makes a step wait, or returns "". It leaves out the measured figures, so that the text does not change from one run to the next.
func (d *Draft) whyItIsRisky(s step) string {
	var impacts []impact.Impact
	if s.change != nil {
		impacts = s.change.Impacts
	} else {
		impacts = s.AllImpacts()
	}
	// What a deletion may discard is decided by its blockers and by force-delete.
	risky := slices.IndexFunc(impacts, func(i impact.Impact) bool {
		return (s.change != nil || s.Action == "") && i.LosesMessages() || d.in.IsStrict && i.Disrupts()
	})
	if risky < 0 {
		return ""
	}
	name := s.ID.String() + d.inFiles(s.Resource)
	switch {
	case s.change == nil:
		return name + " " + impacts[risky].Reason()
	case s.Kind().Policy(s.change.Key).ListsClusters() && s.change.losesMessages():
		return name + " drops a replication cluster, which may delete its copy of the data"
	}
	return string(s.change.Key) + " of " + name + " " + impacts[risky].Reason()
}

// ruledStep is a rule's request for approval of some of a resource's changes.
type ruledStep struct {
	reason  string
	changes []*Change
}

// RequireApproval makes some of the resource's changes wait for approval, or its creation or deletion as a whole. It is for the configured rules.
func (r *Resource) RequireApproval(reason string, changes []*Change) {
	if r.ID.Kind.IsWorkload() {
		// Any one of its changes would restart it.
		changes = r.Writable()
	}
	r.toApprove = append(r.toApprove, ruledStep{reason, changes})
}

// filesOf lists the origins that declare a resource, or that did.
func (d *Draft) filesOf(r *Resource) []string {
	if r.Declared != nil && len(r.Declared.Files) > 0 {
		return r.Declared.Files
	}
	return d.in.Ledger.RecordOrEmpty(d.in.Source, r.ID).Files
}

// inFiles names those origins in a message.
func (d *Draft) inFiles(r *Resource) string {
	switch files := strings.Join(d.filesOf(r), ", "); {
	case files == "":
		return ""
	case r.Declared != nil && len(r.Declared.Files) > 0:
		return " (in " + files + ")"
	default:
		return " (gone from " + files + ")"
	}
}

func describeRemovals(steps []step) string {
	switch revocation := func(s step) bool { return s.revokes() }; {
	case !slices.ContainsFunc(steps, revocation):
		return "deletions"
	case !slices.ContainsFunc(steps, func(s step) bool { return !revocation(s) }):
		return "revocations"
	}
	return "deletions and revocations"
}

// StepPrefix begins the digest of a step on one policy of a resource or, if key is empty, on the resource as a whole.
func StepPrefix(id resource.ID, key resource.Key) string {
	return resource.Digest(string(id.Kind), id.Name, id.Part, string(key)) + "."
}

// HasStep reports whether a step with this digest is among those that need approval.
func (a *Approval) HasStep(digest string) bool {
	_, found := slices.BinarySearch(a.Steps, digest)
	return found
}

// awaitApproval computes the approval's id from the steps, and fails them unless a person has approved that id.
func (d *Draft) awaitApproval(list approvalList) {
	var identities, digests []string
	for _, s := range list.steps {
		// CreatedByRun keeps an approval from covering a later resource of the same name.
		identity := fmt.Sprint(s.Action, s.ID, s.ID.Part, d.in.Ledger.RecordOrEmpty(d.in.Source, s.ID).CreatedByRun)
		for _, change := range s.Changes {
			if s.change == nil || s.change == change {
				// The quotes keep the values apart, so that setting a value and removing it are different steps.
				// The old value is redacted, because the id is public and must not let anyone test a guess at a live secret.
				identity += fmt.Sprintf(" %q %q %q", change.Key, s.Kind().Redact(change.Key, change.Before).JSON, change.After.JSON)
			}
		}
		identities = append(identities, identity)
		digests = append(digests, StepPrefix(s.ID, cmp.Or(s.change, &Change{}).Key)+resource.Digest(identity))
	}
	slices.Sort(identities)
	steps := resource.Digest(slices.Compact(identities)...)
	idOn := func(ledger string) string { return resource.Digest(d.in.Source, ledger, steps)[:12] }
	// Before the ledger exists, only the connection's name tells one cluster from another. An id that was shown then is accepted later too.
	id := idOn(cmp.Or(d.in.Ledger.Cluster.ID, d.in.Connection))
	ids := []string{id, idOn(d.in.Connection)}
	given := slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(d.in.Approved, id) })
	if more := len(list.resourceReasons) - maxReasons; more > 1 {
		list.resourceReasons = append(list.resourceReasons[:maxReasons], fmt.Sprintf("the same holds for %d more steps, which the plan shows", more))
	}
	d.Approval = &Approval{ID: id, Reasons: append(list.reasons, list.resourceReasons...), Command: d.in.ApproveCommand + id, Given: given, IDs: ids, Steps: slices.Compact(slices.Sorted(slices.Values(digests)))}
	// A lost ledger no longer knows which comments are used up, and a pull request cannot tell whether the source has moved.
	if d.in.TakesComments && !d.in.isInDoubt() {
		d.Approval.Comment = ApproveComment + id
	}
	if d.readAnnotations(list); d.Approval.Given {
		return
	}
	for _, s := range list.steps {
		failure := fmt.Errorf("%w of plan %s", errNeedsApproval, id)
		if i := slices.IndexFunc(s.Changes, func(c *Change) bool { return (s.change == nil || s.change == c) && retry.IsTransient(c.unmeasured) }); i >= 0 {
			// Wrapping the transient cause makes the host retry, and a run that can measure may need no approval.
			failure = fmt.Errorf("%w: %w", failure, s.Changes[i].unmeasured)
		}
		if s.change != nil {
			s.change.Failure = failure
			continue
		}
		if s.Failure = cmp.Or(s.Failure, failure); s.Next != nil {
			// The resource is not adopted until the step is approved.
			s.EditNext().Owns = d.in.Ledger.RecordOrEmpty(d.in.Source, s.ID).Owns
		}
	}
}

// readAnnotations lets the annotation of a custom resource that waits approve the plan. Anyone who can edit the resource can set that,
// so it does not count while the source's place or ledger is in doubt.
func (d *Draft) readAnnotations(list approvalList) {
	approval, annotations := d.Approval, d.in.Kubernetes.Approvals
	if annotations == nil || d.in.isInDoubt() {
		return
	}
	for _, s := range list.steps {
		approval.Origins = append(approval.Origins, d.filesOf(s.Resource)...)
	}
	approval.Origins = slices.Compact(slices.Sorted(slices.Values(approval.Origins)))
	if i := slices.IndexFunc(approval.Origins, func(origin string) bool { return annotations[origin] == approval.ID }); i >= 0 {
		approval.Given, approval.GivenOn = true, approval.Origins[i]
	}
}

// isInDoubt reports whether the source's place or ledger is in doubt.
func (o Options) isInDoubt() bool { return o.WritesNeedApproval != "" || o.RemovalsNeedApproval != "" }

// Explain says why approval is needed, and how to give it.
func (a *Approval) Explain() string {
	how := "run: " + a.Command
	if a.Comment != "" {
		how = fmt.Sprintf("comment %q on the pull request that brought these steps, or %s", a.Comment, how)
	}
	return fmt.Sprintf("approval is needed, because %s. To approve plan %s, %s", strings.Join(a.Reasons, "; "), a.ID, how)
}
