package plan

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/impact"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Steps are the writes that one resource needs, and what stops any of them. A step either
// fails, which fails the run, or is withheld, which only leaves it to a later run.
//
// A plan has the steps as they were decided. A result has a clone, in which the apply notes how they went.
type Steps struct {
	ID   resource.ID
	Live resource.Live

	// Action is Create, Delete, Release or empty.
	Action state.Action
	// Drift means that the resource was applied once and has since been deleted outside pulsync.
	Drift bool
	// Failure is why nothing is done to the resource.
	Failure error
	// Withheld is why nothing is done to the resource for now, although nothing failed.
	Withheld string
	Changes  []*Change
	// Impacts are those of the resource's creation or deletion. Each change has its own.
	Impacts []impact.Impact

	// Next is the source's ledger record without the effect of any write. It is nil if the record is to be deleted.
	// It may be shared with the ledger or a plan, so change it through EditNext.
	Next *state.Record
	// Deferred means that something the source has newly declared was left for later, so the next push must not skip the resource.
	Deferred bool
}

// Change is the step for one policy.
type Change struct {
	// Edit has an unset After for a removal.
	policy.Edit
	// Claim, if set, is the digest that the source claims once the write has taken effect.
	Claim string
	// Seeds means that the policy is excluded from management, and is written only this once.
	Seeds bool
	// Drift means that the declaration is as it was last applied, and the broker's value has changed.
	Drift bool
	// Discards means that the change lowers an effective limit, so it can make the broker drop messages.
	Discards bool
	// InheritedBefore and InheritedAfter apply in place of an unset Before and After. They are set only if the plan had to read them.
	InheritedBefore, InheritedAfter Effective
	// Impacts are what the change does to the topics that it reaches.
	Impacts []impact.Impact
	// Reason says why the plan makes a change that no manifest declares.
	Reason string
	// Failure is why the write is not sent, or did not take effect.
	Failure error
	// Withheld is why the write is not sent, although nothing failed.
	Withheld string

	// needs are the changes to other resources that must be written first. Otherwise this one would do more harm than was forecast.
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

// Proceeds reports whether the change has neither failed nor been withheld.
func (c *Change) Proceeds() bool { return c.Failure == nil && c.Withheld == "" }

// Needs reports whether the change may be written only after that of another policy.
func (c *Change) Needs(other Setting) bool { return slices.Contains(c.needs, other) }

func (c *Change) losesMessages() bool {
	return slices.ContainsFunc(c.Impacts, impact.Impact.LosesMessages)
}

// EditNext replaces Next with a copy, and returns that for the caller to change.
func (s *Steps) EditNext() *state.Record {
	s.Next = s.Next.Clone()
	return s.Next
}

// setClaim sets a claim of Next, or drops it if claim is empty. A record that has it already stays shared.
func (s *Steps) setClaim(key resource.Key, claim string) {
	switch claim {
	case s.Next.Claims[key]:
	case "":
		delete(s.EditNext().Claims, key)
	default:
		s.EditNext().Claims[key] = claim
	}
}

// Clone returns steps with changes of their own.
func (s *Steps) Clone() Steps {
	clone := *s
	clone.Changes = nil
	for _, change := range s.Changes {
		clone.Changes = append(clone.Changes, new(*change))
	}
	return clone
}

// Kind is the resource's entry in the policy table.
func (s *Steps) Kind() *policy.Kind { return policy.KindOf(s.ID.Kind) }

// Change finds the change of one policy, or returns nil.
func (s *Steps) Change(key resource.Key) *Change {
	if i := slices.IndexFunc(s.Changes, func(c *Change) bool { return c.Key == key }); i >= 0 {
		return s.Changes[i]
	}
	return nil
}

// Intent is what the ledger records before a change is written, without its run and event id. It holds no secret.
func (s *Steps) Intent(change *Change) state.Intent {
	return state.Intent{
		Action: change.Action(), Key: change.Key, Before: s.Kind().Redact(change.Key, change.Before).JSON, After: s.Kind().Redact(change.Key, change.After).JSON,
		LiveDigest: s.Kind().ForDigest(s.ID, change.Key, change.Before).Digest(), Claim: change.Claim, Seeds: change.Seeds, Rotates: change.Reason == Rotated,
	}
}

// Proceeds reports whether the resource as a whole has neither failed nor been withheld.
func (s *Steps) Proceeds() bool { return s.Failure == nil && s.Withheld == "" }

// Writable lists the changes that nothing stops.
func (s *Steps) Writable() []*Change {
	if !s.Proceeds() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Changes), func(c *Change) bool { return !c.Proceeds() })
}

// Writes reports whether the resource needs an admin write.
func (s *Steps) Writes() bool {
	return s.Proceeds() && (s.Action == state.Create || s.Action == state.Delete || slices.ContainsFunc(s.Changes, (*Change).Proceeds))
}

// IsEmpty reports whether there is no step and no failure.
func (s *Steps) IsEmpty() bool { return s.Action == "" && s.Failure == nil && len(s.Changes) == 0 }

// AllImpacts lists the impacts of the resource's creation or deletion, and of its changes.
func (s *Steps) AllImpacts() []impact.Impact {
	impacts := slices.Clone(s.Impacts)
	for _, change := range s.Changes {
		impacts = append(impacts, change.Impacts...)
	}
	return impacts
}

// Withhold leaves all of the resource's writes, and its release, to a later run.
func (s *Steps) Withhold(reason string) {
	if s.Failure != nil || !s.Writes() && s.Action != state.Release {
		return
	}
	s.Withheld = reason
	isNew := s.Action != "" || slices.ContainsFunc(s.Changes, func(c *Change) bool { return !c.Drift })
	s.Deferred = s.Deferred || isNew && !s.Drift
}
