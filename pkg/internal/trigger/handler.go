package trigger

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Handler does the run that a hint asks for. Its host retries an error unless it is marked with Lasting.
type Handler func(context.Context, Hint) error

// CallWithRecover calls the handler, and makes an error of a panic, whose unwinding has released the lock.
func (handle Handler) CallWithRecover(ctx context.Context, h Hint) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(ctx, h)
}

// ErrBusy marks a run that found the lock held. It is worth trying again in seconds, however often.
var ErrBusy = errors.New("the cluster is busy")

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// Permanent marks err as a failure that trying again will not cure. It returns nil for nil.
func Permanent(err error) error {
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
