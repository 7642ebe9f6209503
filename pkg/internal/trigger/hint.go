// Package trigger is the message that functions queue for each other.
//
// A hint may be lost, repeated, reordered or forged, so it only says which
// source is worth a look. It never holds a URL, a flag or an approval.
package trigger

import (
	"cmp"
	"context"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// The values of Hint.Trigger.
const (
	Push  = "push"
	Sweep = "sweep"
	CR    = "cr"
	// PullRequest asks for a pull request's plan, and never for an apply.
	PullRequest = "pull-request"
)

// Hint says that a source may need a run.
type Hint struct {
	// Source is a configured name. Whoever receives a hint must look it up.
	Source string
	// Trigger is Push, Sweep, CR or PullRequest.
	Trigger string
	// Delivery is the sender's id for the notice. It is unverified and serves only the logs.
	Delivery string
	// TraceParent is the trigger's W3C trace context, if it had one.
	TraceParent string
	// From is the resource at which a run that met its deadline left off. It can only narrow a run.
	From *resource.ID
	// PullRequest is the number to look up at the forge. It is set with that trigger, and only then.
	PullRequest int
}

// Merge returns a hint whose run does all that two hints for one source ask for. Either may be zero.
// A sweep wins, because it reads the head as a push does and also observes everything.
func Merge(earlier, later Hint) Hint {
	if earlier == (Hint{}) || later == (Hint{}) {
		return cmp.Or(later, earlier)
	}
	later.Delivery = cmp.Or(later.Delivery, earlier.Delivery)
	if earlier.Trigger == Sweep {
		later.Trigger = Sweep
	}
	if earlier.From == nil || later.From != nil && *earlier.From != *later.From {
		later.From = nil
	}
	return later
}

// Queue carries hints to a Handler.
type Queue interface {
	Send(context.Context, Hint) error
}
