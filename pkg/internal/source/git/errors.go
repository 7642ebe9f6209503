package git

import (
	"errors"
	"fmt"
)

// UnusableError means that the source cannot be read until someone changes a setting or the repository.
type UnusableError struct{ error }

func (e UnusableError) Unwrap() error { return e.error }

// IsPermanent classifies the error for package retry.
func (UnusableError) IsPermanent() bool { return true }

func unusablef(format string, args ...any) error {
	return UnusableError{fmt.Errorf(format, args...)}
}

func isUnusable(err error) bool {
	return errors.As(err, new(UnusableError))
}

// signatureError is a head commit that no trusted key has signed.
type signatureError struct {
	revision string
	cause    error
}

func (e signatureError) Error() string {
	return fmt.Sprintf("commit %s is refused: %v", e.revision, e.cause)
}
func (e signatureError) Unwrap() error { return UnusableError{e.cause} }

// RefusedRevision returns the id of the commit, if err says that Fetch refused its signature.
func RefusedRevision(err error) (sha string, ok bool) {
	refused, ok := errors.AsType[signatureError](err)
	return refused.revision, ok
}
