package bus

import (
	"context"
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarbackoff "github.com/apache/pulsar-client-go/pulsar/backoff"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

// pauses are the delays between attempts, both this package's and the client's own. The client's default grows to a minute.
type pauses struct{ last time.Duration }

const firstPause, longestPause = 100 * time.Millisecond, time.Second

func newPauses() pulsarbackoff.Policy { return &pauses{} }

func (p *pauses) Next() time.Duration {
	p.last = min(max(2*p.last, firstPause), longestPause)
	return p.last
}

func (p *pauses) IsMaxBackoffReached() bool { return p.last == longestPause }
func (p *pauses) Reset()                    { p.last = 0 }

// maxSilentAttempts is how often an address that has never answered is tried before it counts as wrong.
// A load balancer may pass a connection to a paused broker, and the client waits for that one for the whole attempt.
const maxSilentAttempts = 4

// Retry repeats a use of the bus that meets an outage, for as long as the context's failover.Wait allows. Each attempt must start afresh.
// An error that has nothing to do with the connection is returned as it is.
func Retry[T any](ctx context.Context, b *Bus, attempt func() (T, error)) (T, error) {
	wait, since, delays := failover.Of(ctx), time.Now(), newPauses()
	for attempts := 1; ; attempts++ {
		began := time.Now()
		result, err := attempt()
		if err == nil || ctx.Err() != nil || errors.As(err, new(explainedError)) || retry.IsPermanent(err) && !isNotFound(err) {
			return result, err
		}
		outage := b.outageBehind(err, began)
		if outage == nil && wait.IsOpen() && lostConnection.MatchString(err.Error()) && b.hasLostOwner(ctx, began) {
			// The address is right, so from here on silence counts as an outage.
			b.hasAnswered.Store(true)
			outage = &adminapi.Outage{}
		}
		// A topic that is merely being loaded is waited for a little in any case.
		isBrief := (isNotReady(err) || wait != nil && isNotFound(err)) && time.Since(since) < operationTimeout
		if outage == nil && errors.Is(err, context.DeadlineExceeded) && wait.Left(since) > 0 {
			isBrief = attempts < maxSilentAttempts
		}
		if outage == nil && !isBrief {
			return result, err
		}
		if outage != nil && !isNotReady(err) {
			b.noteFailure(ctx)
		}
		if (outage == nil || !wait.Continues(outage, since)) && !isBrief || retry.Sleep(ctx, delays.Next()) != nil {
			return result, errors.Join(b.explain(err, began), ctx.Err())
		}
	}
}

// open creates a producer or a reader, and returns the client that it belongs to.
func open[T interface{ Close() }](ctx context.Context, b *Bus, topic string, create func(pulsar.Client) (T, error)) (T, pulsar.Client, error) {
	var client pulsar.Client
	var began time.Time
	opened, err := Retry(ctx, b, func() (opened T, err error) {
		began = time.Now()
		if client, err = b.connect(ctx, topic); err != nil {
			return opened, err
		}
		return parallel.Await(ctx, func() (T, error) { return create(client) }, T.Close)
	})
	switch {
	case err == nil || IsBusy(err):
		b.hasAnswered.Store(true)
	case ctx.Err() == nil && !errors.As(err, new(explainedError)):
		b.noteFailure(ctx)
		err = b.explain(err, began)
	}
	return opened, client, err
}
