package plan

import (
	"cmp"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// blockedError is a failure that only follows from another.
type blockedError struct {
	text  string
	cause error
}

func (e blockedError) Error() string { return "blocked: " + e.text }

// Unwrap lets a passing cause make this failure passing too.
func (e blockedError) Unwrap() error { return e.cause }

// obstacle is why a prerequisite has not been written. The zero obstacle is none.
type obstacle struct {
	// what names the prerequisite.
	what     string
	failure  error
	withheld string
}

// obstacleTo tells what keeps one of a resource's changes from being written.
func (r *Resource) obstacleTo(key resource.Key, what string) obstacle {
	change := r.Change(key)
	if change == nil {
		return obstacle{what: what, failure: r.Failure}
	}
	return obstacle{what, cmp.Or(r.Failure, change.Failure), cmp.Or(r.Withheld, change.Withheld)}
}

func (o obstacle) exists() bool { return o.failure != nil || o.withheld != "" }

func (o obstacle) blocked() error {
	if NeedsApproval(o.failure) {
		return blockedError{o.what + " must be applied first, and needs approval", o.failure}
	}
	return blockedError{o.what + " must be applied first, and failed", o.failure}
}

func (o obstacle) delay() string { return o.what + " must be applied first: " + o.withheld }

// delayChange gives a change the removal of its prerequisite: it fails with one that failed, and waits with one that waits.
func (r *Resource) delayChange(change *Change, o obstacle) {
	switch {
	case o.failure != nil:
		change.Failure = o.blocked()
	case o.withheld != "":
		change.Withheld, r.Unfinished = o.delay(), true
	}
}

// CloseGate delays a resource's other changes if a policy that must go first is not written.
func (r *Resource) CloseGate() {
	gate := r.closedGate("")
	if !gate.exists() {
		return
	}
	for _, change := range r.Writable() {
		if !r.Kind().Policy(change.Key).CreateOnly {
			r.delayChange(change, gate)
		}
	}
}

// closedGate finds a declared policy that must go first and is not known to hold. Suffix follows its name.
func (r *Resource) closedGate(suffix string) obstacle {
	if r.Declared == nil {
		return obstacle{}
	}
	for _, p := range r.Kind().Policies {
		key := resource.Key(p.Name)
		if !p.Prerequisite || !r.Declared.Values[key].IsSet() && r.Declared.Invalid[key] == "" {
			continue
		}
		if o := r.obstacleTo(key, p.Name+suffix); o.exists() {
			return o
		}
	}
	return obstacle{}
}

// Block delays what depends on a step that is not taken: a creation on its parent, a deletion on the children, a
// revocation on a deletion, and a change on another resource's. An apply calls it again when the resource's turn comes.
func (p *Plan) Block(r *Resource) {
	if r.Action == state.Delete && r.Proceeds() {
		p.blockDeletion(r)
	}
	p.blockRevocation(r)
	for _, change := range r.Writable() {
		for _, needed := range change.needs {
			r.delayChange(change, p.byID[needed.ID].obstacleTo(needed.Key, fmt.Sprintf("%s of %s", needed.Key, needed.ID)))
		}
	}
	parentID, hasParent := r.ID.Parent()
	if !hasParent || r.Declared == nil || r.Live.Exists || !r.Writes() {
		return
	}
	parent := p.byID[parentID]
	switch {
	case p.missing[parentID] && (parent == nil || parent.Declared == nil || parent.MetadataOnly):
		r.Failure = fmt.Errorf("%s does not exist; declare it, or create it first", parentID)
	case parent == nil:
	case p.notCreated(parentID) && parent.Withheld != "":
		r.Withhold(parentID.String() + " is not created: " + parent.Withheld)
	case p.notCreated(parentID):
		r.Failure = blockedError{parentID.String() + " was not created", parent.Failure}
	default:
		if gate := parent.closedGate(" of " + parentID.String()); gate.failure != nil {
			r.Failure = gate.blocked()
		} else if gate.withheld != "" {
			r.Withhold(gate.delay())
		}
	}
}
