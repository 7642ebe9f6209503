// Package ledger keeps the claims in a compacted topic, whose exclusive producer is also the lock.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/bus"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Ledger reads and locks one ledger topic, which must exist: opening it would create it.
type Ledger struct {
	bus   *bus.Bus
	topic string

	mu sync.Mutex
	// warm is the last read, so that the next one needs only the tail.
	warm *snapshot
}

// snapshot is the ledger as of one message.
type snapshot struct {
	book *state.Book
	last pulsar.MessageID
}

// UnreadableError is a record that this release cannot understand. It stops all writes.
type UnreadableError struct{ error }

var errReplaced = errors.New("the topic no longer has the message that was read last")

// New returns the ledger in a topic.
func New(b *bus.Bus, topic string) *Ledger {
	return &Ledger{bus: b, topic: topic}
}

// Read returns everything written so far, or fails. It takes no lock.
func (l *Ledger) Read(ctx context.Context) (*state.Book, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current, err := l.read(ctx, l.warm)
	if errors.Is(err, errReplaced) {
		current, err = l.read(ctx, nil)
	}
	l.warm = current
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return current.book.Clone(), nil
}

func (l *Ledger) remember(current *snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warm = current
}

func (l *Ledger) read(ctx context.Context, from *snapshot) (*snapshot, error) {
	options := pulsar.ReaderOptions{Topic: l.topic, StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true}
	next := &snapshot{book: state.NewBook()}
	var expect pulsar.MessageID
	if from != nil && from.last != nil {
		// The tail is read uncompacted, or deletions could be missed.
		options = pulsar.ReaderOptions{Topic: l.topic, StartMessageID: from.last, StartMessageIDInclusive: true}
		next.book, expect = from.book.Clone(), from.last
	}
	reader, err := l.bus.Reader(ctx, options)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if next.last, err = bus.Last(ctx, reader); err != nil {
		return nil, err
	}
	if expect != nil && (next.last == nil || bus.Compare(next.last, expect) < 0) {
		return nil, errReplaced
	}

	unreadable := map[string]error{}
	err = bus.ReadTo(ctx, reader, next.last, func(message pulsar.Message) error {
		if expect != nil && bus.Compare(message.ID(), expect) > 0 {
			return errReplaced
		}
		expect, next.last = nil, message.ID()
		// Compaction leaves the superseded slots of a batch without a key.
		if key := message.Key(); key != "" {
			delete(unreadable, key)
			if err := next.book.Apply(state.Entry{Key: key, Payload: message.Payload()}); err != nil {
				unreadable[key] = err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(unreadable) > 0 {
		return nil, UnreadableError{unreadable[slices.Min(slices.Collect(maps.Keys(unreadable)))]}
	}
	return next, nil
}
