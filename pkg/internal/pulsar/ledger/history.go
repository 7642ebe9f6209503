package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// segmentOf numbers the broker's storage segments from 1, so that 0 can stand for none.
func segmentOf(id pulsar.MessageID) int64 { return id.LedgerID() + 1 }

// oldestSegment returns the segment of the oldest message that the topic stores, or 0 if it stores none.
// It reads uncompacted, because what compaction has kept outlives a truncation, without the records that came after it.
func (l *Ledger) oldestSegment(ctx context.Context) (segment int64, err error) {
	reader, err := l.bus.Reader(ctx, pulsar.ReaderOptions{Topic: l.topic, StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: 1})
	if err != nil {
		return 0, err
	}
	defer func() { go reader.Close() }()
	last, err := bus.Last(ctx, reader)
	if err != nil {
		return 0, err
	}
	err = bus.ReadTo(ctx, reader, last, func(message pulsar.Message) error {
		segment = segmentOf(message.ID())
		return errSeenEnough
	})
	if errors.Is(err, errSeenEnough) {
		return segment, nil
	}
	return 0, err
}

// history has what this process has read of the ledger, and of the one that it replaced.
type history struct {
	mu             sync.Mutex
	latest, former *state.Ledger
}

func (h *history) note(contents *state.Ledger) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if contents.Cluster.ID == "" {
		return
	}
	if h.latest != nil && h.latest.Cluster.ID != contents.Cluster.ID {
		h.former = h.latest
	}
	h.latest = contents
}

// Predecessor returns what this process last read in the topic while that held another ledger than the ledger's, or nil. Do not change it.
func (l *Ledger) Predecessor(contents *state.Ledger) *state.Ledger {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	if latest := l.history.latest; latest != nil && latest.Cluster.ID != contents.Cluster.ID {
		return latest
	}
	return l.history.former
}

// Forget drops a predecessor that has been accounted for.
func (l *Ledger) Forget(predecessor *state.Ledger) {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	if l.history.latest == predecessor {
		l.history.latest = nil
	}
	l.history.former = nil
}
