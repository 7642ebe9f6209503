package git

import (
	"errors"
	"fmt"
)

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

func lastingf(format string, args ...any) error {
	return lastingError{fmt.Errorf(format, args...)}
}

// Lasting reports whether err will stay until someone changes a setting or the repository.
func Lasting(err error) bool {
	return errors.As(err, new(lastingError))
}

// refusedError is a head that no trusted key has signed.
type refusedError struct {
	revision string
	cause    error
}

func (e refusedError) Error() string {
	return fmt.Sprintf("commit %s is refused: %v", e.revision, e.cause)
}
func (e refusedError) Unwrap() error { return lastingError{e.cause} }

// RefusedRevision returns the commit that Fetch refused for its signature, if that is what err says.
func RefusedRevision(err error) (sha string, ok bool) {
	refused, ok := errors.AsType[refusedError](err)
	return refused.revision, ok
}

const wholeCommitCounts = "files outside the source's path included: point PULSYNC_GIT_URL or PULSYNC_GIT_BRANCH at a smaller tree"

func errTooLarge(step string, limit int64) error {
	return lastingf("the commit takes more than %s to %s, %s", formatSize(limit), step, wholeCommitCounts)
}

func formatSize(bytes int64) string {
	if bytes >= 1<<20 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
