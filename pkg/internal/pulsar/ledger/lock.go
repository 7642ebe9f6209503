package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Pulsar rejects the ledger writes of a run that has lost the lock, but not its admin requests, and a topic unload can pass the lock to
// another run unnoticed. So an admin write is sent only if a ledger write was acknowledged within confirmationTTL. A run that follows an
// unfinished one waits for HandoverDelay before it reads the cluster, so that the last such admin write has landed.
const (
	confirmationTTL = 2 * time.Second
	HandoverDelay   = 2 * confirmationTTL

	busyRetryDelay = 150 * time.Millisecond
)

// BusyError means that another run holds the lock. If Holder is empty, a producer that is not a run is connected to the topic.
type BusyError struct{ Holder string }

func (e *BusyError) Error() string {
	if e.Holder == "" {
		return "another producer is connected to the ledger; `pulsync status` names it, and if it is not pulsync, disconnect it"
	}
	return fmt.Sprintf("another run holds the lock (%s); try again when it has finished", e.Holder)
}

// Lock is a held lock, together with the ledger's contents as its holder knows them.
type Lock struct {
	// Contents has every entry that was appended.
	Contents *state.Ledger

	ledger   *Ledger
	producer pulsar.Producer

	mu          sync.Mutex
	confirmedAt time.Time
	last        pulsar.MessageID
	lost        error
	// buffered are the entries that are applied to Contents but not sent yet.
	buffered []state.Entry
}

// HolderPrefix starts the name of the producer that holds the lock.
const HolderPrefix = "pulsync "

var holderName = regexp.MustCompile(`pulsync [^\s\]'",]+ [^\s\]'",]+ [^\s\]'",]+`)

// Lock waits up to maxWait for the lock, calls onAcquired, and reads the ledger. holder must be three words, which tell a waiting run who
// holds the lock.
func (l *Ledger) Lock(ctx context.Context, holder string, maxWait time.Duration, onAcquired func()) (*Lock, error) {
	options := pulsar.ProducerOptions{Topic: l.topic, Name: HolderPrefix + holder, ProducerAccessMode: pulsar.ProducerAccessModeExclusive}
	// The lock is nearly always free, so the reader connects in parallel with the first attempt.
	earlyRead := new(l.startRead(ctx, l.cached.Load()))
	for deadline := time.Now().Add(maxWait); ; earlyRead = nil {
		producer, err := l.bus.Producer(ctx, options)
		if err == nil {
			onAcquired()
			if earlyRead == nil {
				earlyRead = new(l.startRead(ctx, l.cached.Load()))
			}
			current, err := l.finishRead(ctx, *earlyRead)
			if err != nil {
				producer.Close()
				return nil, err
			}
			if current.contents.Oldest == 0 {
				// Only compacted messages were read, so there is no stored message by which to detect that the topic was replaced.
				current.last = nil
			}
			return &Lock{Contents: current.contents, last: current.last, ledger: l, producer: producer}, nil
		}
		if earlyRead != nil {
			earlyRead.close()
		}
		if !bus.IsBusy(err) {
			return nil, fmt.Errorf("take the lock: %w", err)
		}
		busy := &BusyError{Holder: strings.TrimPrefix(holderName.FindString(err.Error()), HolderPrefix)}
		if time.Now().After(deadline) {
			return nil, busy
		}
		if err := retry.Sleep(ctx, busyRetryDelay+rand.N(busyRetryDelay)); err != nil {
			return nil, errors.Join(busy, err)
		}
	}
}

// Append stores entries. After one failure the lock counts as lost.
func (k *Lock) Append(ctx context.Context, entries ...state.Entry) error {
	if len(entries) == 0 {
		return k.LostError()
	}
	if err := k.AppendLater(entries...); err != nil {
		return err
	}
	return k.Flush(ctx)
}

// AppendLater applies entries now, and saves a round trip by leaving them for the next Append or Flush to send. Use it only for entries
// that may be lost if the process is killed.
func (k *Lock) AppendLater(entries ...state.Entry) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.buffered = append(k.buffered, entries...)
	for _, entry := range entries {
		if err := k.Contents.Apply(entry); err != nil {
			return err
		}
	}
	return nil
}

// Flush sends the entries that AppendLater has buffered.
func (k *Lock) Flush(ctx context.Context) error {
	// MayBatch must run before the mutex is taken: it may wait for an admin slot whose holder is waiting for the mutex in Confirm.
	batched := k.ledger.bus.MayBatch(ctx, k.ledger.topic, len(k.buffered))
	k.mu.Lock()
	defer k.mu.Unlock()
	entries := k.buffered
	k.buffered = nil
	return k.send(ctx, entries, batched)
}

func (k *Lock) send(ctx context.Context, entries []state.Entry, batched bool) error {
	if k.lost != nil || len(entries) == 0 {
		return k.lost
	}
	began := time.Now()
	last, err := bus.Send(ctx, k.producer, messagesOf(entries...), batched)
	if err != nil {
		k.lost = fmt.Errorf("the lock was lost, and the next run will finish the work: %w", err)
		return k.lost
	}
	// The client reconnects silently, which recreates a deleted topic. A recreated topic always starts a new segment, so check then.
	if k.last != nil && last.LedgerID() != k.last.LedgerID() && k.ledger.hasLostMessage(ctx, k.last) {
		unprotected := state.Cluster{Writer: k.Contents.Cluster.Writer}
		_, _ = bus.Send(ctx, k.producer, messagesOf(unprotected.Entry()), false)
		k.lost = errors.New("the ledger was deleted during the run; `pulsync status` says how to recover")
		return k.lost
	}
	if k.Contents.Oldest == 0 {
		k.Contents.Oldest = segmentOf(last)
	}
	k.confirmedAt, k.last = began, last
	return nil
}

func messagesOf(entries ...state.Entry) []*pulsar.ProducerMessage {
	messages := make([]*pulsar.ProducerMessage, len(entries))
	for i, entry := range entries {
		messages[i] = &pulsar.ProducerMessage{Key: entry.Key, Payload: entry.Payload}
	}
	return messages
}

// Confirm succeeds only if the lock is known to have been held within confirmationTTL. It writes to the ledger if necessary.
func (k *Lock) Confirm(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	// The monotonic clock may stop while a host is frozen, so the wall clock is checked too.
	for k.lost == nil && max(time.Since(k.confirmedAt), time.Since(k.confirmedAt.Round(0))) > confirmationTTL {
		if err := errors.Join(ctx.Err(), k.send(ctx, []state.Entry{k.Contents.Cluster.Entry()}, false)); err != nil {
			return err
		}
	}
	return k.lost
}

// LostError returns why the lock is no longer held, if that is known.
func (k *Lock) LostError() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lost
}

// Release gives the lock up.
func (k *Lock) Release() {
	if k.LostError() == nil && k.last != nil && len(k.buffered) == 0 {
		k.ledger.cache(&snapshot{contents: k.Contents.Clone(), last: k.last})
	}
	k.producer.Close()
}
