// Package ledger keeps the claims in a compacted topic, whose exclusive producer is also the lock.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Ledger reads and locks one ledger topic, which must exist: opening it would create it.
type Ledger struct {
	bus   *bus.Bus
	topic string

	// warm is the last read, so that the next one needs only the tail.
	warm    atomic.Pointer[snapshot]
	history history
}

// snapshot is the ledger as of one message.
type snapshot struct {
	contents *state.Ledger
	last     pulsar.MessageID
}

// UnreadableError is a record that this release cannot understand. It stops all writes.
type UnreadableError struct{ error }

// prefetch is how many messages the broker may send ahead. With the default, a large ledger takes many round trips.
const prefetch = 20_000

var (
	errReplaced   = errors.New("the topic no longer has the message that was read last")
	errSeenEnough = errors.New("no further message is needed")
)

// New returns the ledger in a topic.
func New(b *bus.Bus, topic string) *Ledger {
	return &Ledger{bus: b, topic: topic}
}

// Read returns everything written so far, or fails. It takes no lock.
func (l *Ledger) Read(ctx context.Context) (*state.Ledger, error) {
	current, err := l.finish(ctx, l.open(ctx))
	if err != nil {
		return nil, err
	}
	return current.contents, nil
}

// reading is a read whose end is not fixed yet.
type reading struct {
	// from is nil for a read from the start.
	from   *snapshot
	reader func() (pulsar.Reader, error)
	// oldest is set for a read from the start.
	oldest func() (int64, error)
}

// open starts to connect a reader, and does not wait. Finish or abandon it soon: compaction may overtake one that idles.
func (l *Ledger) open(ctx context.Context) reading { return l.openAt(ctx, l.warm.Load()) }

func (l *Ledger) openAt(ctx context.Context, from *snapshot) reading {
	options := pulsar.ReaderOptions{Topic: l.topic, StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true, ReceiverQueueSize: prefetch}
	if from != nil {
		// The tail is read uncompacted, or deletions could be missed.
		options = pulsar.ReaderOptions{Topic: l.topic, StartMessageID: from.last, StartMessageIDInclusive: true}
	}
	reader := sync.OnceValues(func() (pulsar.Reader, error) { return l.bus.Reader(ctx, options) })
	go func() { _, _ = reader() }()
	if from != nil {
		return reading{from: from, reader: reader}
	}
	early := sync.OnceValues(func() (int64, error) { return l.oldestSegment(ctx) })
	go func() { _, _ = early() }()
	return reading{reader: reader, oldest: func() (int64, error) {
		if segment, err := early(); segment != 0 || err != nil {
			return segment, err
		}
		// The first message may have come since.
		return l.oldestSegment(ctx)
	}}
}

func (r reading) abandon() {
	go func() {
		if reader, err := r.reader(); err == nil {
			reader.Close()
		}
	}()
}

// finish reads up to what is the last message now. The ledger that it returns may be changed.
func (l *Ledger) finish(ctx context.Context, r reading) (*snapshot, error) {
	current, err := r.read(ctx)
	l.remember(current)
	if errors.Is(err, errReplaced) {
		current, err = l.open(ctx).read(ctx)
		l.remember(current)
	}
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return &snapshot{contents: current.contents.Clone(), last: current.last}, nil
}

// lacks reports whether a message that was stored is known to be gone, because the topic was deleted and made again.
func (l *Ledger) lacks(ctx context.Context, id pulsar.MessageID) bool {
	_, err := l.openAt(ctx, &snapshot{last: id}).each(ctx, func(pulsar.Message) error { return errSeenEnough })
	return errors.Is(err, errReplaced)
}

func (l *Ledger) remember(current *snapshot) {
	if current != nil && current.last == nil {
		current = nil
	}
	if current != nil {
		l.history.note(current.contents)
	}
	l.warm.Store(current)
}

func (r reading) read(ctx context.Context) (*snapshot, error) {
	records := latest{}
	last, err := r.each(ctx, func(message pulsar.Message) error {
		records.note(message)
		return nil
	})
	if err != nil {
		return nil, err
	}
	contents := state.NewLedger()
	if r.from != nil {
		contents = r.from.contents.Clone()
	} else if last != nil {
		if contents.Oldest, err = r.oldest(); err != nil {
			return nil, err
		}
	}
	for _, entry := range records.entries() {
		if err := contents.Apply(entry); err != nil {
			return nil, UnreadableError{err}
		}
	}
	return &snapshot{contents: contents, last: last}, nil
}

// each visits the messages up to the one that is the last now, and returns its id. It ends the reading.
func (r reading) each(ctx context.Context, visit func(pulsar.Message) error) (last pulsar.MessageID, err error) {
	defer r.abandon()
	reader, err := r.reader()
	if err != nil {
		return nil, err
	}
	var expect pulsar.MessageID
	if r.from != nil {
		expect = r.from.last
	}
	if last, err = bus.Last(ctx, reader); err != nil {
		return nil, err
	}
	if expect != nil && (last == nil || bus.Compare(last, expect) < 0) {
		return nil, errReplaced
	}
	err = bus.ReadTo(ctx, reader, last, func(message pulsar.Message) error {
		if expect != nil && bus.Compare(message.ID(), expect) > 0 {
			return errReplaced
		}
		expect, last = nil, message.ID()
		return visit(message)
	})
	return last, err
}
