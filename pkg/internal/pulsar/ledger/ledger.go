// Package ledger stores a state.Ledger in a compacted topic. The topic's exclusive producer is also the lock that lets only one run write
// to a cluster at a time.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Ledger reads and locks one ledger topic, which must exist: opening it would create it.
type Ledger struct {
	bus   *bus.Bus
	topic string
	log   *slog.Logger

	// cached is the result of the last read, so that the next read needs only the newer messages.
	cached atomic.Pointer[snapshot]
	// isLent is set while a run works ahead from cached. Only one may, because its writes would make the work of any other useless.
	isLent  atomic.Bool
	history history
	turns   *turns
}

// snapshot is the ledger as of one message.
type snapshot struct {
	contents *state.Ledger
	last     pulsar.MessageID
	// isTooLarge means that contents has more records than the writer of the last message had.
	isTooLarge bool
}

// sizeProperty gives the ledger's size, on the last message of a send that leaves nothing buffered. If a compaction ends during a
// read, the broker skips the deletions that it has not delivered yet. The reader then keeps deleted records, and only the size shows that.
const sizeProperty = "size"

// receiverQueueSize is how many messages the broker may send ahead. With the default, a large ledger takes many round trips.
const receiverQueueSize = 20_000

var errTopicReplaced = errors.New("the topic no longer has the message that was read last")

// New returns the ledger in a topic.
func New(b *bus.Bus, topic string, log *slog.Logger) *Ledger {
	return &Ledger{bus: b, topic: topic, log: log, turns: newTurns()}
}

// Read returns everything written so far, or fails. It takes no lock.
func (l *Ledger) Read(ctx context.Context) (*state.Ledger, error) {
	current, err := l.finishRead(ctx, l.startRead(ctx, l.cached.Load()))
	if err != nil {
		return nil, err
	}
	return current.contents, nil
}

// pendingRead is a read whose reader is still connecting. It has not asked yet which message is the topic's last.
type pendingRead struct {
	// from is nil for a read from the start.
	from   *snapshot
	reader func() (pulsar.Reader, error)
	// oldest returns the topic's oldest segment. It is set only for a read from the start.
	oldest func() (int64, error)
}

// startRead connects a reader in the background. Finish or close the read soon, because compaction may overtake an idle reader.
func (l *Ledger) startRead(ctx context.Context, from *snapshot) pendingRead {
	options := pulsar.ReaderOptions{Topic: l.topic, StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true, ReceiverQueueSize: receiverQueueSize}
	if from != nil {
		// The newer messages are read uncompacted, because compaction would hide deletions.
		options = pulsar.ReaderOptions{Topic: l.topic, StartMessageID: from.last, StartMessageIDInclusive: true}
	}
	reader := sync.OnceValues(func() (pulsar.Reader, error) { return l.bus.Reader(ctx, options) })
	go func() { _, _ = reader() }()
	if from != nil {
		return pendingRead{from: from, reader: reader}
	}
	prefetched := sync.OnceValues(func() (int64, error) { return l.oldestSegment(ctx) })
	go func() { _, _ = prefetched() }()
	return pendingRead{reader: reader, oldest: func() (int64, error) {
		if segment, err := prefetched(); segment != 0 || err != nil {
			return segment, err
		}
		// The topic was empty, but its first message may have arrived since.
		return l.oldestSegment(ctx)
	}}
}

func (r pendingRead) close() {
	go func() {
		if reader, err := r.reader(); err == nil {
			reader.Close()
		}
	}()
}

// finishRead reads up to the topic's current last message. It returns a copy, which the caller may change.
func (l *Ledger) finishRead(ctx context.Context, r pendingRead) (*snapshot, error) {
	isUsed := false
	read := func() (*snapshot, error) {
		if isUsed {
			l.cache(nil)
			r = l.startRead(ctx, nil)
		}
		isUsed = true
		return r.read(ctx)
	}
	current, err := bus.Retry(ctx, l.bus, read)
	// A second read that is too large is believed, because a writer of another release may know fewer kinds of record.
	if errors.Is(err, errTopicReplaced) || err == nil && current.isTooLarge {
		current, err = bus.Retry(ctx, l.bus, read)
	}
	if l.cache(current); err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return &snapshot{contents: current.contents.Clone(), last: current.last}, nil
}

// hasLostMessage reports whether a stored message is known to be gone, because the topic was deleted and created again.
func (l *Ledger) hasLostMessage(ctx context.Context, id pulsar.MessageID) bool {
	_, err := l.startRead(ctx, &snapshot{last: id}).each(ctx, func(pulsar.Message) error { return bus.ErrStop })
	return errors.Is(err, errTopicReplaced)
}

func (l *Ledger) cache(current *snapshot) {
	if current == nil || current.last == nil {
		l.cached.Store(nil)
		return
	}
	l.history.record(current.contents)
	l.cached.Store(current)
}

func (r pendingRead) read(ctx context.Context) (*snapshot, error) {
	records, lastSize := lastPayloads{}, ""
	last, err := r.each(ctx, func(message pulsar.Message) error {
		if r.from == nil || bus.Compare(message.ID(), r.from.last) > 0 {
			lastSize = message.Properties()[sizeProperty]
		}
		return records.add(message)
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
			// A record that this release cannot understand stops all writes, and retrying does not help.
			return nil, retry.Permanent(err)
		}
	}
	size, err := strconv.Atoi(lastSize)
	return &snapshot{contents: contents, last: last, isTooLarge: err == nil && contents.Size() > size}, nil
}

// each visits the messages up to the topic's current last one, returns that one's id, and closes the reader.
func (r pendingRead) each(ctx context.Context, visit func(pulsar.Message) error) (last pulsar.MessageID, err error) {
	defer r.close()
	reader, err := r.reader()
	if err != nil {
		return nil, err
	}
	var expectedFirst pulsar.MessageID
	if r.from != nil {
		expectedFirst = r.from.last
	}
	if last, err = bus.Last(ctx, reader); err != nil {
		return nil, err
	}
	if expectedFirst != nil && (last == nil || bus.Compare(last, expectedFirst) < 0) {
		return nil, errTopicReplaced
	}
	err = bus.ReadTo(ctx, reader, last, func(message pulsar.Message) error {
		if expectedFirst != nil && bus.Compare(message.ID(), expectedFirst) > 0 {
			return errTopicReplaced
		}
		expectedFirst, last = nil, message.ID()
		return visit(message)
	})
	return last, err
}
