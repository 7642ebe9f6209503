package trigger

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
)

// Handler does the run that a hint asks for. Its host retries after any error that is not marked as permanent.
type Handler func(context.Context, Hint) error

// CallWithRecover calls the handler, and returns a panic as an error. That is safe, because the run's deferred calls release the lock.
func (handle Handler) CallWithRecover(ctx context.Context, h Hint) (err error) {
	if caught := panics.Catch(func() { err = handle(ctx, h) }); caught != nil {
		return fmt.Errorf("panic: %v\n%s", caught.Cause, caught.Stack)
	}
	return err
}

// ErrBusy marks a run that found the lock held. It is not a failure, and may be retried after seconds, any number of times.
var ErrBusy = errors.New("the cluster is busy")
