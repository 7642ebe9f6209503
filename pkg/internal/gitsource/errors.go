package gitsource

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

func formatSize(bytes int64) string {
	if bytes >= 1<<20 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
