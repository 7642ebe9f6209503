package review

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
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
	own, existing, resolved result.Job
	// uncompared counts the resources that are outside the view.
	uncompared int
}

// side is one plan on one connection.
type side struct {
	planned  map[resource.ID]*result.Resource
	declared map[resource.ID]*resource.Declared
	*result.Run
}

func sideOf(o *result.Job, connection string) side {
	s := side{map[resource.ID]*result.Resource{}, map[resource.ID]*resource.Declared{}, &result.Run{Plan: &plan.Plan{}}}
	if at := slices.IndexFunc(o.Runs, func(run *result.Run) bool { return run.Connection == connection }); at >= 0 {
		s.Run = o.Runs[at]
	}
	for _, planned := range s.Resources {
		s.planned[planned.ID] = asApproved(planned)
	}
	for _, d := range s.Declared {
		s.declared[d.ID] = d
	}
	return s
}

// asApproved shows the steps that wait for approval. That is given after the merge, so it must not stand in the merge's way.
func asApproved(planned *result.Resource) *result.Resource {
	approved := result.Resource{Plan: planned.Plan, Steps: planned.Clone()}
	if plan.NeedsApproval(approved.Failure) {
		approved.Failure = nil
	}
	for _, change := range approved.Changes {
		if plan.NeedsApproval(change.Failure) {
			change.Failure = nil
		}
	}
	return &approved
}

// blank is a resource with no steps, to which the comparison adds those that it shows.
func blank(id resource.ID, declared *resource.Declared) *result.Resource {
	return result.Of(&plan.Resource{Steps: plan.Steps{ID: id}, Declared: declared})
}

func (s side) resource(id resource.ID) *result.Resource {
	return cmp.Or(s.planned[id], blank(id, nil))
}

func (s side) values(id resource.ID) resource.Values {
	return cmp.Or(s.declared[id], &resource.Declared{}).Values
}

func compare(base, merged *result.Job) *comparison {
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
	return &comparison{own: result.Job{Problems: own, Unusable: true}, existing: result.Job{Problems: existing}}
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
	begin := func(o *result.Job) *result.Run {
		run := &result.Run{Connection: connection, Plan: &plan.Plan{}}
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
	for _, planned := range merged.Resources {
		caused, found := split(planned.ID, base, merged, baseUnusable)
		own.Resources, existing.Resources = append(own.Resources, caused), append(existing.Resources, found)
	}
	for _, planned := range base.Resources {
		resolved.Resources = append(resolved.Resources, obsolete(planned.ID, base, merged))
	}
}

// split divides one resource's plan.
func split(id resource.ID, base, merged side, baseUnusable bool) (own, existing *result.Resource) {
	before, after := base.resource(id), merged.resource(id)
	own, existing = blank(id, after.Plan.Declared), blank(id, after.Plan.Declared)
	own.Plan.Warnings, existing.Plan.Warnings = separate(after.Plan.Warnings, before.Plan.Warnings, func(w plan.Warning) string { return unplaced(w.Text) })
	// Without the branch's values, only the ledger can tell what is drift.
	blind := baseUnusable || before.Plan.Declared != nil && before.Plan.Declared.Refused != ""
	was, is := base.values(id), merged.values(id)

	for _, change := range after.Changes {
		earlier := before.Change(change.Key)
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
	whole.Action, whole.Drift, whole.Plan.Reason, whole.Failure = after.Action, after.Drift, after.Plan.Reason, after.Failure
	whole.Impacts = after.Impacts
	for _, part := range []*result.Resource{own, existing} {
		if part.Action != "" || len(part.Changes) > 0 {
			part.Withheld = after.Withheld
		}
	}
	return own, existing
}

// obsolete is what the branch's plan has for a resource, and the pull request makes needless.
func obsolete(id resource.ID, base, merged side) *result.Resource {
	before, after := base.resource(id), merged.resource(id)
	gone := blank(id, nil)
	if after.Failure != nil {
		return gone
	}
	if before.Action != "" && after.Action == "" && (base.declared[id] == nil) != (merged.declared[id] == nil) {
		gone.Action, gone.Drift, gone.Plan.Reason = before.Action, before.Drift, before.Plan.Reason
	}
	for _, change := range before.Changes {
		if after.Change(change.Key) == nil && base.values(id)[change.Key].JSON != merged.values(id)[change.Key].JSON {
			gone.Changes = append(gone.Changes, change)
		}
	}
	return gone
}
