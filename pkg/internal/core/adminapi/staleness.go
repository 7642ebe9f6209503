package adminapi

import (
	"context"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
)

// Staleness is how old the state in a broker's reply may be. Each broker answers from its own cache of the cluster's
// metadata, and a load balancer may send the next request to one that has not seen the last write yet.
//
// The rule for every read that decides something is this. A reply that agrees with what pulsync expects, from its
// own write or from the ledger, is believed at once. Any other is believed only if it still holds a whole Staleness later.
type Staleness time.Duration

// DefaultStaleness is far above the usual lag of a cache, which is milliseconds. It also covers the 2.7 s
// for which a stopping broker with 200 bundles was seen to report every topic policy as unset.
const DefaultStaleness = 5 * time.Second

// Outlast waits until every broker can be expected to know of a write at writtenAt, which may be by another host's clock.
func (s Staleness) Outlast(ctx context.Context, writtenAt time.Time) error {
	return retry.Sleep(ctx, time.Duration(s)-min(max(time.Since(writtenAt), 0), time.Duration(s)))
}

// Await applies the rule. It calls isExpected at once, and then up to four more times at growing intervals, the last
// time after a whole Staleness. It stops as soon as that reports true. If ctx ends first, it returns the context's
// error, and the last reply must not be believed.
func (s Staleness) Await(ctx context.Context, isExpected func() bool) error {
	if isExpected() {
		return nil
	}
	first := time.Now()
	for _, divisor := range []time.Duration{64, 16, 4, 1} {
		if err := retry.Sleep(ctx, time.Until(first.Add(time.Duration(s)/divisor))); err != nil || isExpected() {
			return err
		}
	}
	return nil
}
