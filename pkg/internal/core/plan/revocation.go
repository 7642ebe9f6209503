package plan

import (
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// revokes reports whether the plan takes away a grant that no manifest declares.
func (r *Resource) revokes() bool {
	return r.ID.Kind == resource.Permission && r.Declared == nil && len(r.Changes) > 0
}

// orderRevocations makes a grant whose manifest went wait for the deletion of each topic and
// subscription that it gives access to. Its role may be the one that has to drain them.
func (d *Draft) orderRevocations() {
	deletions, held := map[string][]resource.ID{}, map[string]Removal{}
	for _, removal := range d.removals {
		id := removal.Record.ID
		if id.Kind != resource.Topic && id.Kind != resource.Subscription || removal.Released != "" {
			continue
		}
		for _, target := range []string{id.Name, id.Namespace()} {
			if r := d.byID[id]; r != nil && (r.Action == state.Delete || r.Failure != nil) {
				deletions[target] = append(deletions[target], id)
			} else if removal.Held != "" && removal.Record.Owns {
				held[target] = removal
			}
		}
	}
	for _, removal := range d.removals {
		r := d.byID[removal.Record.ID]
		if r == nil || !r.revokes() || removal.struck {
			continue
		}
		if r.afterDeletions = deletions[r.ID.Name]; held[r.ID.Name].Record != nil {
			r.Withhold(held[r.ID.Name].Record.String() + " is not deleted yet, because " + held[r.ID.Name].Held)
		}
	}
}

// blockRevocation keeps a grant while a deletion that it waits for has not happened.
func (s *Steps) blockRevocation(deletions []resource.ID, stepsOf StepsOf) {
	for _, id := range deletions {
		switch deletion := stepsOf(id); {
		case !s.Proceeds():
		case deletion.Failure != nil:
			s.Failure = blockedError{"the grant stays until " + id.String() + " is deleted", deletion.Failure}
		case deletion.Withheld != "":
			s.Withhold(id.String() + " is not deleted: " + deletion.Withheld)
		}
	}
}
