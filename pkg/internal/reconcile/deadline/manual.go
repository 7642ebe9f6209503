package deadline

import "context"

// Manual replaces a run's clock with signals, so that a test on a real broker does not depend on the machine's speed.
// Closing a channel ends that part of the run's time. No other time limit of this package applies.
type Manual struct{ StopReading, StopWriting <-chan struct{} }

type manualKey struct{}

// WithManual returns a context under which a run follows the signals.
func WithManual(ctx context.Context, m Manual) context.Context {
	return context.WithValue(ctx, manualKey{}, m)
}

func manualOf(ctx context.Context) (Manual, bool) {
	m, ok := ctx.Value(manualKey{}).(Manual)
	return m, ok
}

func (m Manual) mayRead() bool {
	select {
	case <-m.StopReading:
		return false
	default:
		return true
	}
}

func (m Manual) stopContext(ctx, work context.Context) context.Context {
	stop, end := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-m.StopWriting:
		case <-work.Done():
		}
		end(errTimeUp)
	}()
	return stop
}
