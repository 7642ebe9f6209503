package plan

import (
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// blockedError is a failure that only follows from another.
type blockedError struct {
	text  string
	cause error
}

func (e blockedError) Error() string { return "blocked: " + e.text }

// Unwrap lets a passing cause make this failure passing too.
func (e blockedError) Unwrap() error { return e.cause }

// CloseGate fails a resource's other changes if a policy that must go first has failed.
func (r *Resource) CloseGate() {
	gate, cause := r.failedGate()
	if cause == nil {
		return
	}
	for _, change := range r.Writable() {
		if !r.Kind().Policy(change.Key).CreateOnly {
			change.Failure = blockedError{fmt.Sprintf("%s must be applied first, and failed", gate), cause}
		}
	}
}

// failedGate returns a declared policy that must go first and is not known to hold, and why.
func (r *Resource) failedGate() (resource.Key, error) {
	if r.Declared == nil {
		return "", nil
	}
	for _, p := range r.Kind().Policies {
		key := resource.Key(p.Name)
		if !p.Gate || !r.Declared.Values[key].IsSet() && r.Declared.Invalid[key] == "" {
			continue
		}
		if r.Failure != nil {
			return key, r.Failure
		}
		for _, change := range r.Changes {
			if change.Key == key && change.Failure != nil {
				return key, change.Failure
			}
		}
	}
	return "", nil
}

// Block fails a resource that cannot be created because of its parent, or deleted
// because of a child. An apply calls it again when the resource's turn comes.
func (p *Plan) Block(r *Resource) {
	if r.Action == state.Delete && r.Proceeds() {
		p.blockDeletion(r)
	}
	parentID, hasParent := r.ID.Parent()
	if !hasParent || r.Declared == nil || r.Live.Exists || !r.Writes() {
		return
	}
	parent := p.byID[parentID]
	switch {
	case p.missing[parentID] && (parent == nil || parent.Declared == nil || parent.Relabelled):
		r.Failure = fmt.Errorf("%s does not exist; declare it, or create it first", parentID)
	case parent == nil:
	case p.notCreated(parentID) && parent.Withheld != "":
		r.Withhold(parentID.String() + " is not created: " + parent.Withheld)
	case p.notCreated(parentID):
		r.Failure = blockedError{parentID.String() + " was not created", parent.Failure}
	default:
		if gate, cause := parent.failedGate(); cause != nil {
			r.Failure = blockedError{fmt.Sprintf("%s of %s must be applied first, and failed", gate, parentID), cause}
		}
	}
}
