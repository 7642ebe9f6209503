package ledger

import (
	"context"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// segmentOf returns the BookKeeper ledger that stores a message. It counts from 1, so that 0 can mean none.
func segmentOf(id pulsar.MessageID) int64 { return id.LedgerID() + 1 }

// oldestSegment returns the segment of the oldest message that the topic stores, or 0 if it stores none. It reads uncompacted, because the
// compacted messages survive a truncation of the topic while the later ones do not.
func (l *Ledger) oldestSegment(ctx context.Context) (segment int64, err error) {
	options := pulsar.ReaderOptions{Topic: l.topic, StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: 1}
	err = l.bus.Read(ctx, options, func(message pulsar.Message) error {
		segment = segmentOf(message.ID())
		return bus.ErrStop
	})
	return segment, err
}

// history lets this process notice that the topic was deleted and created again, which gives the ledger a new id.
// latest is the ledger that it read last, and previous the last one that it read with a different id.
type history struct {
	mu               sync.Mutex
	latest, previous *state.Ledger
}

func (h *history) record(contents *state.Ledger) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if contents.Cluster.ID == "" {
		return
	}
	if h.latest != nil && h.latest.Cluster.ID != contents.Cluster.ID {
		h.previous = h.latest
	}
	h.latest = contents
}

// Predecessor returns the ledger that contents has replaced, if this process has read it, or else nil. The caller must not change it.
func (l *Ledger) Predecessor(contents *state.Ledger) *state.Ledger {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	if latest := l.history.latest; latest != nil && latest.Cluster.ID != contents.Cluster.ID {
		return latest
	}
	return l.history.previous
}

// ForgetPredecessor drops a predecessor once the caller has dealt with its loss.
func (l *Ledger) ForgetPredecessor(predecessor *state.Ledger) {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	if l.history.latest == predecessor {
		l.history.latest = nil
	}
	l.history.previous = nil
}
