// Package hint is the message that functions queue for each other.
//
// A hint may be lost, repeated, reordered or forged, so it only says which
// source is worth a look. It never holds a URL, a flag or an approval.
package hint

import (
	"context"
	"errors"

	"github.com/pulsync/pulsync/pkg/internal/resource"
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

// Queue carries hints to a Handler.
type Queue interface {
	Send(context.Context, Hint) error
}

// Handler does the run that a hint asks for. Its host retries an error unless it is marked with Lasting.
type Handler func(context.Context, Hint) error

// ErrBusy marks a run that found the lock held. It is worth trying again in seconds, however often.
var ErrBusy = errors.New("the cluster is busy")

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// Lasting marks err as a failure that trying again will not cure. It returns nil for nil.
func Lasting(err error) error {
	if err == nil {
		return nil
	}
	return lastingError{err}
}

// IsLasting reports whether err was marked with Lasting. Joined errors are
// lasting only if all of them are, since a retry may still cure the others.
func IsLasting(err error) bool {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case nil:
		return false
	case lastingError:
		return true
	case interface{ Unwrap() []error }:
		parts := err.Unwrap()
		for _, part := range parts {
			if !IsLasting(part) {
				return false
			}
		}
		return len(parts) > 0
	default:
		return IsLasting(errors.Unwrap(err))
	}
}
