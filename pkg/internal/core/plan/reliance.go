package plan

// This file says which steps are safe only once other writes are in force. A read-back does not show that, because the broker that
// enforces a policy may learn of it later than the one that answers.

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// NeedsOthers reports whether a change may be written only after another of the same plan.
func (s *Steps) NeedsOthers() bool {
	return slices.ContainsFunc(s.Writable(), func(c *Change) bool { return len(c.needs) > 0 })
}

// ChangesLimit reports whether the steps may change which messages an existing topic keeps.
func (s *Steps) ChangesLimit() bool {
	return s.Live.Exists && slices.ContainsFunc(s.Writable(), func(c *Change) bool {
		return s.Kind().Policy(c.Key).CanDiscard() || s.ID.Kind == resource.BrokerSettings
	})
}

// ReliesOnLimits reports whether a change was judged by the limits of another level: a removal by the value that is then inherited,
// and a lower limit above the topics by the values that override it.
func (s *Steps) ReliesOnLimits() bool {
	return s.Live.Exists && slices.ContainsFunc(s.Writable(), func(c *Change) bool {
		return c.After.IsUnset() && s.Kind().Policy(c.Key).CanDiscard() || c.Discards && !s.ID.Kind.IsTopic()
	})
}
