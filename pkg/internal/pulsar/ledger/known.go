package ledger

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Known is the ledger as this process last read or wrote it. Another process may have written since.
type Known struct {
	// Contents is shared, and must not be changed.
	Contents *state.Ledger

	ledger *Ledger
	last   pulsar.MessageID
}

// LastKnown returns what the next run will probably find under the lock, without a request. Call done when that run has ended.
// It returns nil if nothing is cached, or if another run of this process is about to change the ledger.
func (l *Ledger) LastKnown() (known *Known, done func()) {
	cached := l.cached.Load()
	if cached == nil || l.turns.isTaken() || l.isLent.Swap(true) {
		return nil, func() {}
	}
	return &Known{Contents: cached.contents, ledger: l, last: cached.last}, func() { l.isLent.Store(false) }
}

// IsCurrent asks the broker whether the ledger is still the same. It takes no lock.
func (k *Known) IsCurrent(ctx context.Context) bool {
	return k.ledger.bus.End(ctx, k.ledger.topic, bus.End{}).Is(bus.EndAt(k.last))
}

// Found reports whether the broker gave the lock at the first request, and the ledger was still the same. No run has then sent an admin write since it became known,
// because each of those needs a write to the ledger first.
func (k *Lock) Found(known *Known) bool {
	return k.foundAtOnce != nil && bus.Compare(k.foundAtOnce, known.last) == 0 && k.Contents.Cluster.ID == known.Contents.Cluster.ID
}
