package source

import "github.com/pulsync/pulsync/pkg/internal/core/adminapi"

// Transient marks a failure to read something as one that may pass by itself. adminapi.IsPassing recognises it.
func Transient(err error) error { return transientError{err} }

type transientError struct{ error }

func (e transientError) Unwrap() []error {
	return []error{e.error, &adminapi.Error{Reason: e.Error(), Transient: true}}
}
