package trigger

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
)

// Handler does the run that a hint asks for. Its host retries an error unless retry.IsPermanent says otherwise.
type Handler func(context.Context, Hint) error

// CallWithRecover calls the handler, and makes an error of a panic, whose unwinding has released the lock.
func (handle Handler) CallWithRecover(ctx context.Context, h Hint) (err error) {
	if caught := panics.Catch(func() { err = handle(ctx, h) }); caught != nil {
		return fmt.Errorf("panic: %v\n%s", caught.Cause, caught.Stack)
	}
	return err
}

// ErrBusy marks a run that found the lock held. It is worth trying again in seconds, however often.
var ErrBusy = errors.New("the cluster is busy")
