package review

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
)

// lineNumber is left out of comparisons: a fault that only moved is the same fault.
var lineNumber = regexp.MustCompile(`(?i)(\.(?:ya?ml|json|tmpl)):\d+`)

func unplaced(text string) string { return lineNumber.ReplaceAllString(text, "$1") }

func sameFailure(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return unplaced(a.Error()) == unplaced(b.Error())
}

// comparison sorts two plans into what the pull request causes, what is there with or without it, and what it does away with.
type comparison struct {
	own, existing, resolved reconcile.Outcome
	// uncompared counts the resources that are outside the view.
	uncompared int
}

// side is one plan on one connection.
type side struct {
	planned  map[resource.ID]*plan.Resource
	declared map[resource.ID]*resource.Declared
	*engine.Result
}

func sideOf(o *reconcile.Outcome, connection string) side {
	s := side{map[resource.ID]*plan.Resource{}, map[resource.ID]*resource.Declared{}, &engine.Result{Plan: &plan.Plan{}}}
	if at := slices.IndexFunc(o.Runs, func(run *engine.Result) bool { return run.Connection == connection }); at >= 0 {
		s.Result = o.Runs[at]
	}
	for _, planned := range s.Plan.Resources {
		s.planned[planned.ID] = asApproved(planned)
	}
	for _, d := range s.Declared {
		s.declared[d.ID] = d
	}
	return s
}

// asApproved shows the steps that wait for approval. That is given after the merge, so it must not stand in the merge's way.
func asApproved(planned *plan.Resource) *plan.Resource {
	approved := *planned
	if plan.NeedsApproval(approved.Failure) {
		approved.Failure = nil
	}
	approved.Changes = nil
	for _, change := range planned.Changes {
		change := *change
		if plan.NeedsApproval(change.Failure) {
			change.Failure = nil
		}
		approved.Changes = append(approved.Changes, &change)
	}
	return &approved
}

func (s side) resource(id resource.ID) *plan.Resource {
	return cmp.Or(s.planned[id], &plan.Resource{ID: id})
}

func (s side) values(id resource.ID) resource.Values {
	return cmp.Or(s.declared[id], &resource.Declared{}).Values
}

func compare(base, merged *reconcile.Outcome) *comparison {
	c := &comparison{}
	key := func(p diag.Problem) diag.Problem {
		p.Line, p.Message, p.Remedy = 0, unplaced(p.Message), ""
		return p
	}
	c.own.Problems, c.existing.Problems = separate(merged.Problems, base.Problems, key)
	c.resolved.Problems, _ = separate(base.Problems.Of(diag.Error), merged.Problems, key)

	var connections []string
	for _, run := range slices.Concat(merged.Runs, base.Runs) {
		if !slices.Contains(connections, run.Connection) {
			connections = append(connections, run.Connection)
			c.add(run.Connection, sideOf(base, run.Connection), sideOf(merged, run.Connection), base.Unusable)
		}
	}
	return c
}

// unplanned keeps only the faults of files that could not be planned. If the pull request adds no error, the branch's are the cause.
func (c *comparison) unplanned() *comparison {
	own, existing := c.own.Problems, c.existing.Problems
	if !own.HasErrors() {
		own, existing = slices.Concat(existing, own), nil
	}
	return &comparison{own: reconcile.Outcome{Problems: own, Unusable: true}, existing: reconcile.Outcome{Problems: existing}}
}

// separate splits items into those that others lack and those that they have. Repeats count.
func separate[T any, K comparable](items, others []T, key func(T) K) (only, both []T) {
	counts := map[K]int{}
	for _, other := range others {
		counts[key(other)]++
	}
	for _, item := range items {
		if counts[key(item)]--; counts[key(item)] < 0 {
			only = append(only, item)
		} else {
			both = append(both, item)
		}
	}
	return only, both
}

func (c *comparison) add(connection string, base, merged side, baseUnusable bool) {
	begin := func(o *reconcile.Outcome) *engine.Result {
		run := &engine.Result{Connection: connection, Plan: &plan.Plan{}}
		o.Runs = append(o.Runs, run)
		return run
	}
	own, existing, resolved := begin(&c.own), begin(&c.existing), begin(&c.resolved)
	own.Warnings, existing.Warnings = separate(merged.Warnings, base.Warnings, unplaced)
	if approval := merged.Plan.Approval; approval != nil && base.Plan.Approval != nil && approval.ID == base.Plan.Approval.ID {
		existing.Plan.Approval = approval
	} else {
		own.Plan.Approval = approval
	}
	for _, planned := range merged.Plan.Resources {
		caused, found := split(planned.ID, base, merged, baseUnusable)
		own.Plan.Resources, existing.Plan.Resources = append(own.Plan.Resources, caused), append(existing.Plan.Resources, found)
	}
	for _, planned := range base.Plan.Resources {
		resolved.Plan.Resources = append(resolved.Plan.Resources, obsolete(planned.ID, base, merged))
	}
}

// split divides one resource's plan.
func split(id resource.ID, base, merged side, baseUnusable bool) (own, existing *plan.Resource) {
	before, after := base.resource(id), merged.resource(id)
	own, existing = &plan.Resource{ID: id, Declared: after.Declared}, &plan.Resource{ID: id, Declared: after.Declared}
	own.Warnings, existing.Warnings = separate(after.Warnings, before.Warnings, unplaced)
	// Without the branch's values, only the ledger can tell what is drift.
	blind := baseUnusable || before.Declared != nil && before.Declared.Refused != ""
	was, is := base.values(id), merged.values(id)

	for _, change := range after.Changes {
		earlier := changeOf(before, change.Key)
		planned := earlier != nil && earlier.After.JSON == change.After.JSON && sameFailure(earlier.Failure, change.Failure)
		// The broker may also have changed between the two plans.
		drifted := earlier == nil && change.Drift && (blind || was[change.Key].JSON == is[change.Key].JSON)
		if (planned || drifted) && (before.Withheld == after.Withheld || after.Withheld == "" && drifted) {
			existing.Changes = append(existing.Changes, change)
		} else {
			change.Drift = false
			own.Changes = append(own.Changes, change)
		}
	}

	whole := own
	if before.Action == after.Action && before.Withheld == after.Withheld && sameFailure(before.Failure, after.Failure) || blind && after.Drift {
		whole = existing
	}
	// A failure that was there is still the pull request's if it swallows the pull request's change.
	if after.Failure != nil && !blind && !maps.EqualFunc(was, is, func(a, b resource.Value) bool { return a.JSON == b.JSON }) {
		whole = own
	}
	whole.Action, whole.Drift, whole.Reason, whole.Failure = after.Action, after.Drift, after.Reason, after.Failure
	whole.Impacts = after.Impacts
	for _, part := range []*plan.Resource{own, existing} {
		if part.Action != "" || len(part.Changes) > 0 {
			part.Withheld = after.Withheld
		}
	}
	return own, existing
}

// obsolete is what the branch's plan has for a resource, and the pull request makes needless.
func obsolete(id resource.ID, base, merged side) *plan.Resource {
	before, after := base.resource(id), merged.resource(id)
	gone := &plan.Resource{ID: id}
	if after.Failure != nil {
		return gone
	}
	if before.Action != "" && after.Action == "" && (base.declared[id] == nil) != (merged.declared[id] == nil) {
		gone.Action, gone.Drift, gone.Reason = before.Action, before.Drift, before.Reason
	}
	for _, change := range before.Changes {
		if changeOf(after, change.Key) == nil && base.values(id)[change.Key].JSON != merged.values(id)[change.Key].JSON {
			gone.Changes = append(gone.Changes, change)
		}
	}
	return gone
}

func changeOf(r *plan.Resource, key resource.Key) *plan.Change {
	if at := slices.IndexFunc(r.Changes, func(c *plan.Change) bool { return c.Key == key }); at >= 0 {
		return r.Changes[at]
	}
	return nil
}
