package webhook

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// traced puts one request's trace context on the hints that it causes.
type traced struct {
	trigger.Queue
	parent string
}

func (q traced) Send(ctx context.Context, h trigger.Hint) error {
	h.TraceParent = q.parent
	return q.Queue.Send(ctx, h)
}
