package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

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

// step is something that may need approval, and the place for its failure.
type step struct {
	identity string
	failure  *error
}

// requireApproval holds back what is too much to do unasked. OutOfReach counts
// the deletions that are pending outside this plan.
func (p *Plan) requireApproval(in Input, outOfReach int) {
	var reasons []string
	var deletions, gone, held []step
	for _, r := range p.Resources {
		// The id of the run that created it tells a resource from a later one of the same name.
		whole := step{fmt.Sprint(r.Action, r.ID, r.ID.Part, in.own(r.ID).Since), &r.Failure}
		if r.Declared == nil && (r.Action != "" || len(r.Changes) > 0) {
			gone = append(gone, whole)
		}
		if r.Action == state.Delete {
			deletions = append(deletions, whole)
		}
		if r.Action == state.Delete && r.Live.Use.Risk != "" {
			reasons, held = append(reasons, r.ID.String()+" is deleted although "+r.Live.Use.Risk), append(held, whole)
		}
		for _, change := range r.Writable() {
			if change.Discards && r.Kind().Policy(change.Key).Approval {
				reasons = append(reasons, r.ID.String()+" drops a replication cluster, which may delete its copy of the data")
				held = append(held, step{fmt.Sprint(r.ID, change.Key, change.Before.JSON, change.After.JSON), &change.Failure})
			}
		}
	}
	for _, r := range p.Resources {
		before := len(held)
		whole := step{fmt.Sprint(r.Action, r.ID, r.ID.Part, in.own(r.ID).Since), &r.Failure}
		reason := cmp.Or(in.WritesNeedApproval, in.RemovalsNeedApproval)
		if reason != "" && r.Proceeds() && r.Action != "" && (r.Action != state.Create || in.WritesNeedApproval != "") {
			held = append(held, whole)
		}
		for _, change := range r.Writable() {
			if reason != "" && r.Action == "" && (change.After.IsUnset() || in.WritesNeedApproval != "") {
				held = append(held, step{fmt.Sprint(r.ID, change.Key, change.Before.JSON, change.After.JSON), &change.Failure})
			}
		}
		if len(held) > before {
			reasons = append(reasons, reason)
		}
	}
	if pending := len(deletions) + outOfReach; in.Empty && len(gone) > 0 {
		reasons, held = append(reasons, "the source has become empty"), append(held, gone...)
	} else if pending > in.Budget && len(deletions) > 0 {
		reasons, held = append(reasons, fmt.Sprintf("%d deletions are pending, and the budget is %d", pending, in.Budget)), append(held, deletions...)
	}
	if len(held) == 0 {
		return
	}

	identities := []string{in.Source, in.Book.Cluster.ID}
	for _, s := range held {
		identities = append(identities, s.identity)
	}
	id := resource.Digest(identities...)[:12]
	p.Approval = &Approval{ID: id, Reasons: slices.Compact(reasons), Command: in.ApproveCommand + id, Given: slices.Contains(in.Approved, id)}
	for _, s := range held {
		if *s.failure == nil && !p.Approval.Given {
			*s.failure = fmt.Errorf("%w of plan %s", errNeedsApproval, id)
		}
	}
}

// Explain says why approval is needed, and how to give it.
func (a *Approval) Explain() string {
	return fmt.Sprintf("approval is needed, because %s. To approve plan %s, run: %s", strings.Join(a.Reasons, "; "), a.ID, a.Command)
}
