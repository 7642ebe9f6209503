package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// maxReasons bounds the reasons about single resources that an approval spells out. The plan shows every step that waits.
const maxReasons = 5

// Approval is the part of a plan that needs a person's word.
type Approval struct {
	// ID covers exactly the steps that need approval, so it outlives other edits and no change to these.
	ID      string   `json:"id"`
	Reasons []string `json:"reasons"`
	Command string   `json:"command"`
	Given   bool     `json:"given"`
}

// errNeedsApproval is the failure of every step that waits for approval.
var errNeedsApproval = errors.New("needs approval")

// NeedsApproval reports whether a failure is a wait for approval.
func NeedsApproval(err error) bool { return errors.Is(err, errNeedsApproval) }

// step is something that may need approval: one change, or without one all that the plan does to a resource.
type step struct {
	*Resource
	change *Change
}

// waiting collects the steps that need approval, and why.
type waiting struct {
	steps []step
	// reasons are about the run as a whole, and ofOne each about one resource.
	reasons, ofOne []string
}

func (w *waiting) addOne(reason string, steps ...step) {
	w.ofOne, w.steps = append(w.ofOne, reason), append(w.steps, steps...)
}

func (w *waiting) add(reason string, steps ...step) {
	if len(steps) > 0 && !slices.Contains(w.reasons, reason) {
		w.reasons = append(w.reasons, reason)
	}
	w.steps = append(w.steps, steps...)
}

// steps lists what the plan does to a resource. The policies of one that is created or gone go with it.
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

// removes reports whether the step deletes, releases, revokes or unsets something.
func (s step) removes() bool {
	if s.change != nil {
		return s.change.After.IsUnset()
	}
	return s.Declared == nil
}

// requireApproval holds back what is too much to do unasked.
func (d *Draft) requireApproval(withholds func(resource.ID) string) {
	var w waiting
	var budgeted, gone []step
	struck := map[resource.ID]bool{}
	for _, removal := range d.removals {
		struck[removal.Record.ID] = removal.struck
	}
	for _, r := range d.Resources {
		whole := step{Resource: r}
		if r.Declared == nil && (r.Action != "" || len(r.Changes) > 0) {
			gone = append(gone, whole)
		}
		if r.Action == state.Delete || r.revokes() && !struck[r.ID] {
			budgeted = append(budgeted, whole)
		}
		if r.Action == state.Delete && r.Live.Blockers.Risk != "" {
			w.addOne(r.ID.String()+d.at(r)+" is deleted although "+r.Live.Blockers.Risk, whole)
		}
		// What a suspension or a closed window puts off is no failure. It asks for approval when its time has come.
		if withholds(r.ID) == "" {
			d.holdSteps(&w, r)
		}
	}
	d.holdRunTogether(&w)
	if pending := len(budgeted) + d.outOfReach; d.in.Empty && len(gone) > 0 {
		w.add("the source has become empty", gone...)
	} else if pending > d.in.Budget {
		w.add(fmt.Sprintf("%d %s are pending, and the budget is %d", pending, removalsIn(budgeted), d.in.Budget), budgeted...)
	}
	if len(w.steps) > 0 {
		d.hold(w)
	}
}

// holdSteps finds the steps on one resource that need approval whatever else the plan does.
func (d *Draft) holdSteps(w *waiting, r *Resource) {
	for _, s := range r.steps() {
		if reason := d.in.WritesNeedApproval; reason != "" {
			w.add(reason, s)
		}
		if reason := d.in.RemovalsNeedApproval; reason != "" && s.removes() {
			w.add(reason, s)
		}
		if s.change != nil && discardsNow(s.change.Impacts) {
			w.addOne(d.whyItDiscards(s), s)
		}
	}
	if owner, steps := d.onOthers(r); len(steps) > 0 {
		w.addOne(fmt.Sprintf("%s%s changes what source %q created or adopted, and no stated scope allows that", r.ID, d.at(r), owner), steps...)
	}
}

// whyItDiscards has no figures, so that it stays the same while it stays true.
func (d *Draft) whyItDiscards(s step) string {
	switch {
	case s.Kind().Policy(s.change.Key).ListsClusters():
		return s.ID.String() + d.at(s.Resource) + " drops a replication cluster, which may delete its copy of the data"
	case s.change.Impacts[0].When == Now:
		return fmt.Sprintf("%s of %s%s discards stored messages", s.change.Key, s.ID, d.at(s.Resource))
	}
	return fmt.Sprintf("%s of %s%s may discard stored messages, which could not be measured", s.change.Key, s.ID, d.at(s.Resource))
}

// at names the files that declare a resource, or that did.
func (d *Draft) at(r *Resource) string {
	if r.Declared != nil && len(r.Declared.Files) > 0 {
		return " (in " + strings.Join(r.Declared.Files, ", ") + ")"
	}
	if files := d.in.Ledger.RecordOrEmpty(d.in.Source, r.ID).Files; len(files) > 0 {
		return " (gone from " + strings.Join(files, ", ") + ")"
	}
	return ""
}

func removalsIn(steps []step) string {
	switch revocation := func(s step) bool { return s.revokes() }; {
	case !slices.ContainsFunc(steps, revocation):
		return "deletions"
	case !slices.ContainsFunc(steps, func(s step) bool { return !revocation(s) }):
		return "revocations"
	}
	return "deletions and revocations"
}

// hold gives the waiting steps their id, and fails them unless a person has approved it.
func (d *Draft) hold(w waiting) {
	var identities []string
	for _, s := range w.steps {
		// The id of the run that created it tells a resource from a later one of the same name.
		identity := fmt.Sprint(s.Action, s.ID, s.ID.Part, d.in.Ledger.RecordOrEmpty(d.in.Source, s.ID).CreatedByRun)
		for _, change := range s.Changes {
			if s.change == nil || s.change == change {
				identity += fmt.Sprint(" ", change.Key, change.Before.JSON, change.After.JSON)
			}
		}
		identities = append(identities, identity)
	}
	slices.Sort(identities)
	steps := resource.Digest(slices.Compact(identities)...)
	idOn := func(ledger string) string { return resource.Digest(d.in.Source, ledger, steps)[:12] }
	id := idOn(d.in.Ledger.Cluster.ID)
	// A plan that is made before the ledger exists cannot know the id that the apply gives it.
	given := slices.Contains(d.in.Approved, id) || slices.Contains(d.in.Approved, idOn(""))
	if more := len(w.ofOne) - maxReasons; more > 1 {
		w.ofOne = append(w.ofOne[:maxReasons], fmt.Sprintf("the same holds for %d more steps, which the plan shows", more))
	}
	d.Approval = &Approval{ID: id, Reasons: append(w.reasons, w.ofOne...), Command: d.in.ApproveCommand + id, Given: given}
	if d.Approval.Given {
		return
	}
	failure := fmt.Errorf("%w of plan %s", errNeedsApproval, id)
	for _, s := range w.steps {
		switch {
		case s.change == nil:
			s.Failure = cmp.Or(s.Failure, failure)
			if s.Next != nil {
				// An adoption waits with the rest.
				s.Next.Owns = d.in.Ledger.RecordOrEmpty(d.in.Source, s.ID).Owns
			}
		case retry.IsTransient(s.change.unmeasured):
			// The cause makes the host try again, and a run that can measure may need no approval.
			s.change.Failure = fmt.Errorf("%w: %w", failure, s.change.unmeasured)
		default:
			s.change.Failure = failure
		}
	}
}

// Explain says why approval is needed, and how to give it.
func (a *Approval) Explain() string {
	return fmt.Sprintf("approval is needed, because %s. To approve plan %s, run: %s", strings.Join(a.Reasons, "; "), a.ID, a.Command)
}
