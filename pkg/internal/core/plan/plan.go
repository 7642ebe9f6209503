// Package plan decides what to change. It is a pure function of what is
// declared, what is live and what is claimed: no I/O, clock or logger.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Plan is what a run would do. An apply then notes in it what failed.
type Plan struct {
	// Resources are in the order of their writes.
	Resources []*Resource
	// Approval is nil unless some of the plan needs it.
	Approval *Approval

	byID map[resource.ID]*Resource
	// missing are resources that do not exist and that this plan does not create.
	missing map[resource.ID]bool
}

// Resource is the plan for one resource.
type Resource struct {
	ID resource.ID
	// Declared is nil when the manifest is gone.
	Declared *resource.Declared
	Subject  resource.Subject
	Live     resource.Live

	// Action is Create, Delete, Release or nothing.
	Action state.Action
	// Drift means that the resource was applied once and has vanished since.
	Drift bool
	// Force lets a deletion go ahead over unread messages and connected clients.
	Force bool
	// Reason says why a resource is released.
	Reason string
	// Failure is why nothing is done to the resource.
	Failure error
	// Withheld is why nothing is done to it for now, though nothing failed.
	Withheld string
	Changes  []*Change
	Warnings []string

	// Next is the source's record once the claims that need no write are updated.
	Next *state.Record
	// Taken are the claims that this plan moves here, by the source that has them.
	Taken map[string][]resource.Key
	// MetadataOnly means that the resource was not observed, and only its record changes.
	MetadataOnly bool
	// Unfinished means that something was put off, so that the next push must look again.
	Unfinished bool
	// Renamed means that it is released because its manifest names another resource now.
	Renamed bool
	// Impacts are those of its deletion.
	Impacts []outcome.Impact

	// afterTopics means that it is a namespace whose changes rely on those of its topics.
	afterTopics bool
	// awaits are the deletions that its revocation waits for.
	awaits []resource.ID
}

// Change is the plan for one policy.
type Change struct {
	// After is unset for a removal.
	policy.Edit
	// Claim is the digest to claim once the write took effect, if any.
	Claim string
	// Seeds means that the policy is excluded, and written only this once.
	Seeds bool
	// Drift means that the declaration is as last applied, and the broker changed.
	Drift bool
	// Discards means that the change lowers an effective limit, so that it can make the broker drop messages.
	Discards bool
	// Inherited and Inherits are what applies in place of an unset Before and After, where the plan had to read that.
	Inherited, Inherits Effective
	// Impacts are what the change does to the topics that it reaches.
	Impacts []outcome.Impact
	// Reason says why the plan makes a change that no manifest declares.
	Reason string
	// Failure is why the write is not sent, or did not take effect.
	Failure error
	// Withheld is why the write is not sent, though nothing failed.
	Withheld string

	// needs are the changes to other resources without which this one would lower a limit further.
	needs []Setting
	// unmeasured is why a topic that the change reaches could not be measured.
	unmeasured error
}

// Action is Set or Remove.
func (c *Change) Action() state.Action {
	if c.After.IsUnset() {
		return state.Remove
	}
	return state.Set
}

// Kind is the resource's table.
func (r *Resource) Kind() *policy.Kind { return policy.KindOf(r.ID.Kind) }

// Writable lists the changes that have neither failed nor been withheld.
func (r *Resource) Writable() []*Change {
	if !r.Proceeds() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c *Change) bool { return c.Failure != nil || c.Withheld != "" })
}

// Change finds the change of one policy, or nil.
func (r *Resource) Change(key resource.Key) *Change {
	if i := slices.IndexFunc(r.Changes, func(c *Change) bool { return c.Key == key }); i >= 0 {
		return r.Changes[i]
	}
	return nil
}

// Proceeds reports whether the resource has neither failed nor been withheld.
func (r *Resource) Proceeds() bool { return r.Failure == nil && r.Withheld == "" }

// Writes reports whether the resource needs an admin write.
func (r *Resource) Writes() bool {
	return r.Proceeds() && (r.Action == state.Create || r.Action == state.Delete || len(r.Writable()) > 0)
}

// Failures lists what failed in the resource.
func (r *Resource) Failures() []error {
	if r.Failure != nil {
		return []error{r.Failure}
	}
	var failures []error
	for _, change := range r.Changes {
		if change.Failure != nil {
			failures = append(failures, change.Failure)
		}
	}
	return failures
}

// Quiet reports whether there is nothing to do and nothing to say.
func (r *Resource) Quiet() bool {
	return r.Action == "" && r.Failure == nil && len(r.Changes) == 0 && len(r.Warnings) == 0
}

// Resource finds one resource's plan, or nil.
func (p *Plan) Resource(id resource.ID) *Resource { return p.byID[id] }

// Counts are a plan's outcomes by kind.
type Counts outcome.Counts

// Changes is how many things the plan does.
func (c Counts) Changes() int { return c.Created + c.Deleted + c.Released + c.Set + c.Removed }

// Counts tallies the plan.
func (p *Plan) Counts() Counts {
	var counts Counts
	tally := map[state.Action]*int{
		state.Create: &counts.Created, state.Delete: &counts.Deleted, state.Release: &counts.Released,
		state.Set: &counts.Set, state.Remove: &counts.Removed, "": new(int),
	}
	for _, r := range p.Resources {
		counts.Failed += len(r.Failures())
		if r.Withheld != "" {
			counts.Withheld++
		}
		if r.Drift {
			counts.Drifted++
		}
		if r.Proceeds() {
			*tally[r.Action]++
		}
		for _, change := range r.Writable() {
			*tally[change.Action()]++
		}
		for _, change := range r.Changes {
			if change.Withheld != "" && r.Withheld == "" {
				counts.Withheld++
			}
			if change.Drift {
				counts.Drifted++
			}
		}
	}
	return counts
}

// Fingerprint is the same for two plans that make the same writes.
func (p *Plan) Fingerprint() string {
	var parts []string
	for _, r := range p.Resources {
		if r.Proceeds() && r.Action != "" {
			parts = append(parts, fmt.Sprint(r.Action, r.ID, r.ID.Part))
		}
		for _, change := range r.Writable() {
			parts = append(parts, r.ID.String(), string(change.Key), change.Before.JSON, change.After.JSON)
		}
	}
	return resource.Digest(parts...)
}

// Phase is the resource's turn: parents are created first, and deleted last.
func (r *Resource) Phase() int {
	// Deletions take every other number, which leaves room for the revocations that wait for them.
	deletionOf := func(kind resource.Kind) int { return 2 * (2*len(policy.Kinds()) - policy.Stage(kind)) }
	switch {
	case r.Renamed:
		return -1
	case len(r.awaits) > 0:
		return deletionOf(resource.Topic) + 1
	case r.Declared == nil:
		return deletionOf(r.ID.Kind)
	case r.afterTopics:
		return policy.Stage(resource.Topic) + 1
	}
	return policy.Stage(r.ID.Kind)
}

func (p *Plan) add(r *Resource) {
	p.Resources = append(p.Resources, r)
	p.byID[r.ID] = r
}

func (p *Plan) sort() {
	slices.SortFunc(p.Resources, func(a, b *Resource) int {
		return cmp.Or(cmp.Compare(a.Phase(), b.Phase()), a.ID.Compare(b.ID))
	})
}
