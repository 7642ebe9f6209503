package plan

import (
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/state"
)

// InUse is the failure of a deletion that would lose messages or cut off a client.
func InUse(busy string) error {
	return fmt.Errorf("not deleted: %s; wait until it is drained and idle, or apply its manifest once more with the annotation pulsync.io/force-delete", busy)
}

// guardDeletions fails the deletions that something on the broker stands in the way of.
func (p *Plan) guardDeletions() {
	// A function that this plan deletes first may be the client. The apply looks again when it has.
	deletesClients := slices.ContainsFunc(p.Resources, func(r *Resource) bool { return r.Action == state.Delete && r.ID.Kind.IsWorkload() })
	for _, r := range p.Resources {
		use := r.Live.Use
		mayLeave := deletesClients && use.Connected
		if r.Action == state.Delete && r.Failure == nil && use.Busy != "" && !r.Force && !mayLeave {
			r.Failure = InUse(use.Busy)
		}
	}
}

// blockDeletion fails the deletion of a resource that will not be empty by its turn.
func (p *Plan) blockDeletion(r *Resource) {
	for _, id := range r.Live.Use.Children {
		switch child := p.byID[id]; {
		case child == nil || child.Action != state.Delete:
			r.Failure = fmt.Errorf("not deleted: it holds %s, which this source does not delete; delete that, or let go with `pulsync state forget`", id)
		case child.Withheld != "":
			r.Withhold(id.String() + " is not deleted: " + child.Withheld)
		case child.Failure != nil:
			r.Failure = blockedError{id.String() + " was not deleted", child.Failure}
		default:
			continue
		}
		return
	}
}
