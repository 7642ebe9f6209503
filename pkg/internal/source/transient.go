package source

import "github.com/pulsync/pulsync/pkg/internal/api"

// Transient marks a failure to read something as one that may pass by itself. api.IsPassing recognises it.
func Transient(err error) error { return transientError{err} }

type transientError struct{ error }

func (e transientError) Unwrap() []error {
	return []error{e.error, &api.Error{Reason: e.Error(), Passing: true}}
}
