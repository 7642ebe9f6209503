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

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// The lock fences the ledger but not admin calls, and a topic unload can hand
// it to another writer unnoticed. So an admin write needs a ledger send that was
// acknowledged within lease, and the successor of an unfinished run waits
// HandOver before it observes, by when the last such write has landed.
const (
	lease    = 2 * time.Second
	HandOver = 2 * lease

	busyPause = 150 * time.Millisecond
)

// BusyError means that another run holds the lock or, without a Holder, that some other producer is in its way.
type BusyError struct{ Holder string }

func (e *BusyError) Error() string {
	if e.Holder == "" {
		return "another producer is connected to the ledger; `pulsync status` names it, and if it is not pulsync, disconnect it"
	}
	return fmt.Sprintf("another run holds the lock (%s); try again when it has finished", e.Holder)
}

// Lock is the right to write, and the ledger as its holder knows it.
type Lock struct {
	// Contents has every entry that was appended.
	Contents *state.Ledger

	ledger   *Ledger
	producer pulsar.Producer

	mu        sync.Mutex
	confirmed time.Time
	last      pulsar.MessageID
	lost      error
	// later are in the Ledger, and are not sent yet.
	later []state.Entry
}

// HolderPrefix starts the name of the producer that holds the lock.
const HolderPrefix = "pulsync "

var holderName = regexp.MustCompile(`pulsync [^\s\]'",]+ [^\s\]'",]+ [^\s\]'",]+`)

// Lock takes the lock, waiting up to patience for it. Then it calls held, and reads the ledger.
// Holder is three words by which a waiting writer can tell who has it.
func (l *Ledger) Lock(ctx context.Context, holder string, patience time.Duration, held func()) (*Lock, error) {
	options := pulsar.ProducerOptions{Topic: l.topic, Name: HolderPrefix + holder, ProducerAccessMode: pulsar.ProducerAccessModeExclusive}
	// The lock is nearly always free, so the reader connects beside the first attempt.
	early := new(l.open(ctx))
	for deadline := time.Now().Add(patience); ; early = nil {
		producer, err := l.bus.Producer(ctx, options)
		if err == nil {
			held()
			if early == nil {
				early = new(l.open(ctx))
			}
			current, err := l.finish(ctx, *early)
			if err != nil {
				producer.Close()
				return nil, err
			}
			if current.contents.Oldest == 0 {
				// What was read is only what compaction has kept, so no stored message can show that the topic is still the same.
				current.last = nil
			}
			return &Lock{Contents: current.contents, last: current.last, ledger: l, producer: producer}, nil
		}
		if early != nil {
			early.abandon()
		}
		if !bus.IsBusy(err) {
			return nil, fmt.Errorf("take the lock: %w", err)
		}
		busy := &BusyError{Holder: strings.TrimPrefix(holderName.FindString(err.Error()), HolderPrefix)}
		if time.Now().After(deadline) {
			return nil, busy
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(busy, ctx.Err())
		case <-time.After(busyPause + rand.N(busyPause)):
		}
	}
}

// Append stores entries. After one failure the lock counts as lost.
func (k *Lock) Append(ctx context.Context, entries ...state.Entry) error {
	if len(entries) == 0 {
		return k.Lost()
	}
	if err := k.AppendLater(entries...); err != nil {
		return err
	}
	return k.Flush(ctx)
}

// AppendLater spares a round trip by leaving entries to the next Append or Flush. It is for those that a kill may lose.
func (k *Lock) AppendLater(entries ...state.Entry) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.later = append(k.later, entries...)
	for _, entry := range entries {
		if err := k.Contents.Apply(entry); err != nil {
			return err
		}
	}
	return nil
}

// Flush stores the entries that were left for later.
func (k *Lock) Flush(ctx context.Context) error {
	// This may wait for an admin request's turn, and such a request may wait for the mutex.
	batched := k.ledger.bus.MayBatch(ctx, k.ledger.topic, len(k.later))
	k.mu.Lock()
	defer k.mu.Unlock()
	entries := k.later
	k.later = nil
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
	// The client reconnects unseen, and so creates a deleted topic again. That always starts another segment.
	if k.last != nil && last.LedgerID() != k.last.LedgerID() && k.ledger.lacks(ctx, k.last) {
		unprotected := state.Cluster{Writer: k.Contents.Cluster.Writer}
		_, _ = bus.Send(ctx, k.producer, messagesOf(unprotected.Entry()), false)
		k.lost = errors.New("the ledger was deleted during the run; `pulsync status` says how to recover")
		return k.lost
	}
	if k.Contents.Oldest == 0 {
		k.Contents.Oldest = segmentOf(last)
	}
	k.confirmed, k.last = began, last
	return nil
}

func messagesOf(entries ...state.Entry) []*pulsar.ProducerMessage {
	messages := make([]*pulsar.ProducerMessage, len(entries))
	for i, entry := range entries {
		messages[i] = &pulsar.ProducerMessage{Key: entry.Key, Payload: entry.Payload}
	}
	return messages
}

// Confirm succeeds only if the lock is known to have been held within lease.
func (k *Lock) Confirm(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	// The monotonic clock may stand still while a host is frozen, so the wall clock is asked too.
	for k.lost == nil && max(time.Since(k.confirmed), time.Since(k.confirmed.Round(0))) > lease {
		if err := errors.Join(ctx.Err(), k.send(ctx, []state.Entry{k.Contents.Cluster.Entry()}, false)); err != nil {
			return err
		}
	}
	return k.lost
}

// Lost returns why the lock is no longer held, if that is known.
func (k *Lock) Lost() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lost
}

// Release gives the lock up.
func (k *Lock) Release() {
	if k.Lost() == nil && k.last != nil && len(k.later) == 0 {
		k.ledger.remember(&snapshot{contents: k.Contents.Clone(), last: k.last})
	}
	k.producer.Close()
}
