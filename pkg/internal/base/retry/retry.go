// Package retry says whether an error is worth another attempt.
//
// An error is transient, permanent or unclassified. It classifies itself with an IsTransient or an IsPermanent method, or is marked
// with Transient or Permanent. The caller chooses what to do with an unclassified error: a host retries everything that is
// not IsPermanent, and a client retries only what IsTransient.
package retry

import (
	"context"
	"errors"
	"time"
)

type transientError interface {
	error
	IsTransient() bool
}

type permanentError interface {
	error
	IsPermanent() bool
}

// marked overrides the classification of the error that it wraps.
type marked struct {
	error
	permanent bool
}

func (m marked) Unwrap() error     { return m.error }
func (m marked) IsTransient() bool { return !m.permanent }
func (m marked) IsPermanent() bool { return m.permanent }

func mark(err error, permanent bool) error {
	if err == nil {
		return nil
	}
	return marked{err, permanent}
}

// Transient marks err as a failure that may go away by itself. It returns nil for nil.
func Transient(err error) error { return mark(err, false) }

// Permanent marks err as a failure that will repeat until someone changes something. It returns nil for nil.
func Permanent(err error) error { return mark(err, true) }

// IsTransient reports whether err is known to be transient. The first error in its tree with an IsTransient method decides.
func IsTransient(err error) bool {
	cause, ok := errors.AsType[transientError](err)
	return ok && cause.IsTransient()
}

// IsPermanent reports whether err is known to be permanent.
// Joined errors are permanent only if all of them are, because a retry may still fix the others.
func IsPermanent(err error) bool {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case nil:
		return false
	case permanentError:
		return err.IsPermanent()
	case interface{ Unwrap() []error }:
		parts := err.Unwrap()
		for _, part := range parts {
			if !IsPermanent(part) {
				return false
			}
		}
		return len(parts) > 0
	default:
		return IsPermanent(errors.Unwrap(err))
	}
}

// ByFirstCause marks err as permanent if the first error in its tree with an IsPermanent method is permanent.
// Use it for one operation's failure joined with the errors of its cleanup, which should not cause a retry on their own.
func ByFirstCause(err error) error {
	if cause, ok := errors.AsType[permanentError](err); ok && cause.IsPermanent() {
		return Permanent(err)
	}
	return err
}

// Sleep waits for the duration, or returns the context's error if that ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
