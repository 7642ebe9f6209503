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

// refusedError is a head that no trusted key has signed.
type refusedError struct {
	revision string
	cause    error
}

func (e refusedError) Error() string {
	return fmt.Sprintf("commit %s is refused: %v", e.revision, e.cause)
}
func (e refusedError) Unwrap() error { return UnusableError{e.cause} }

// RefusedRevision returns the commit that Fetch refused for its signature, if that is what err says.
func RefusedRevision(err error) (sha string, ok bool) {
	refused, ok := errors.AsType[refusedError](err)
	return refused.revision, ok
}

const wholeCommitCounts = "files outside the source's path included: point PULSYNC_GIT_URL or PULSYNC_GIT_BRANCH at a smaller tree"

func errTooLarge(step string, limit int64) error {
	return unusablef("the commit takes more than %s to %s, %s", formatSize(limit), step, wholeCommitCounts)
}

func formatSize(bytes int64) string {
	if bytes >= 1<<20 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
