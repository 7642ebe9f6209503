package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

// Pulsar rejects the ledger writes of a run that has lost the lock, but not its admin requests, and a topic unload can pass the lock to
// another run unnoticed. So an admin write is sent only if a ledger write was acknowledged within confirmationTTL. A run that follows an
// unfinished one waits for HandoverDelay before it reads the cluster, so that the last such admin write has landed.
const (
	confirmationTTL = 2 * time.Second
	HandoverDelay   = 2 * confirmationTTL

	// maxConfirmations is how many ledger writes in a row may take longer than confirmationTTL.
	maxConfirmations = 20

	busyRetryDelay = 150 * time.Millisecond
)

var errTooSlow = fmt.Errorf("the lock cannot be confirmed, because each write to the ledger takes more than %s; check the bookies, and the next run will finish the work", confirmationTTL)

var errDeleted = errors.New("the ledger was deleted during the run; `pulsync status` says how to recover")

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

	ledger *Ledger
	// name is the producer's name, which the broker stores with each message.
	name    string
	maxWait time.Duration
	endTurn func()
	// foundAtOnce is the ledger's last message when the lock was taken. It is nil if the broker first said that another had the lock.
	foundAtOnce pulsar.MessageID

	mu          sync.Mutex
	producer    *bus.Producer
	confirmedAt time.Time
	last        pulsar.MessageID
	lost        error
	// buffered are the entries that are applied to Contents but not sent yet.
	buffered []state.Entry
}

// HolderPrefix starts the name of the producer that holds the lock.
const HolderPrefix = "pulsync "

var holderName = regexp.MustCompile(`pulsync [^\s\]'",]+ [^\s\]'",]+ [^\s\]'",]+`)

// Lock waits up to maxWait for the lock, and reads the ledger. It calls onAcquired as soon as it knows that it keeps the lock. holder must be
// three words, which tell a waiting run who holds the lock.
func (l *Ledger) Lock(ctx context.Context, holder string, maxWait time.Duration, onAcquired func()) (*Lock, error) {
	began := time.Now()
	endTurn, err := l.turns.await(ctx, maxWait, l.log.With("waiter", holder))
	if err != nil {
		return nil, err
	}
	k, err := l.lock(ctx, holder, maxWait-time.Since(began), onAcquired)
	if err != nil {
		endTurn()
		return nil, err
	}
	k.maxWait, k.endTurn = maxWait, endTurn
	return k, nil
}

func (l *Ledger) lock(ctx context.Context, holder string, maxWait time.Duration, onAcquired func()) (*Lock, error) {
	mayGiveBack := failover.Of(ctx).IsOpen()
	for k := (&Lock{ledger: l, name: HolderPrefix + holder, maxWait: maxWait}); ; mayGiveBack = false {
		// The lock is nearly always free, so the reader connects in parallel with the first attempt.
		read, hasWaited := l.startRead(ctx, l.cached.Load()), false
		closeRead := sync.OnceFunc(read.close)
		if err := k.acquire(ctx, func() { hasWaited = true; closeRead() }); err != nil {
			closeRead()
			return nil, err
		}
		if hasWaited {
			read = l.startRead(ctx, l.cached.Load())
		}
		if mayGiveBack = mayGiveBack && hasWaited; !mayGiveBack {
			onAcquired()
		}
		current, err := l.finishRead(ctx, read)
		if err != nil {
			k.producer.Close()
			return nil, err
		}
		if mayGiveBack && current.contents.Cluster.Writer != "" {
			// The holder has not finished. Perhaps it lost the lock only because the topic moved, so it gets time to take it back.
			k.producer.Close()
			if err := retry.Sleep(ctx, HandoverDelay); err != nil {
				return nil, err
			}
			continue
		}
		if mayGiveBack {
			onAcquired()
		}
		if !hasWaited {
			k.foundAtOnce = current.last
		}
		// If only compacted messages were read, there is no stored message by which to detect that the topic was replaced.
		if k.Contents = current.contents; k.Contents.Oldest != 0 {
			k.last = current.last
		}
		return k, nil
	}
}

// acquire opens the exclusive producer. It calls onBusy whenever another has the lock, and waits for that up to maxWait.
func (k *Lock) acquire(ctx context.Context, onBusy func()) error {
	options := pulsar.ProducerOptions{Topic: k.ledger.topic, Name: k.name, ProducerAccessMode: pulsar.ProducerAccessModeExclusive}
	for deadline, isFirst := time.Now().Add(k.maxWait), true; ; isFirst = false {
		producer, err := k.ledger.bus.Producer(ctx, options)
		if err == nil {
			k.producer = producer
			return nil
		}
		if !bus.IsBusy(err) {
			return fmt.Errorf("take the lock: %w", err)
		}
		onBusy()
		busy := &BusyError{Holder: strings.TrimPrefix(holderName.FindString(err.Error()), HolderPrefix)}
		if time.Now().After(deadline) {
			return busy
		}
		if isFirst {
			k.ledger.log.Info("waiting for the lock", "holder", cmp.Or(busy.Holder, "a producer that is not pulsync"))
			// A run that would wait this long for the holder also waits this long for the ledger's broker.
			ctx = failover.AtLeast(ctx, k.maxWait)
		}
		if err := retry.Sleep(ctx, busyRetryDelay+rand.N(busyRetryDelay)); err != nil {
			return errors.Join(busy, err)
		}
	}
}

// AppendLater applies entries now, and leaves them for the next Flush to send. Until then they are lost if the process is killed.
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

// Flush sends the entries that AppendLater has buffered. After a failure the lock counts as lost.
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
	messages := func() []*pulsar.ProducerMessage {
		all := messagesOf(entries...)
		if len(k.buffered) == 0 {
			all[len(all)-1].Properties = map[string]string{sizeProperty: strconv.Itoa(k.Contents.Size())}
		}
		return all
	}
	began := time.Now()
	last, err := k.producer.Send(ctx, messages(), batched)
	for range maxRegains {
		if !bus.NeedsNewProducer(err) || !failover.Of(ctx).IsOpen() {
			break
		}
		if err = k.regain(ctx); err == nil {
			last, err = k.producer.Send(ctx, messages(), batched)
		}
	}
	if err != nil {
		k.lost = fmt.Errorf("the lock was lost, and the next run will finish the work: %w", err)
		return k.lost
	}
	// The client reconnects silently, which recreates a deleted topic. A recreated topic always starts a new segment, so check then.
	if k.last != nil && last.LedgerID() != k.last.LedgerID() && k.ledger.hasLostMessage(ctx, k.last) {
		unprotected := state.Cluster{Writer: k.Contents.Cluster.Writer}
		_, _ = k.producer.Send(ctx, messagesOf(unprotected.Entry()), false)
		k.lost = errDeleted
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
	for sends := 0; k.lost == nil && max(time.Since(k.confirmedAt), time.Since(k.confirmedAt.Round(0))) > confirmationTTL; sends++ {
		if sends == maxConfirmations {
			k.lost = errTooSlow
			break
		}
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

// IsAwaited reports whether another run of this process waits for the lock.
func (k *Lock) IsAwaited() bool { return k.ledger.turns.waiting.Load() > 0 }

// Release gives the lock up.
func (k *Lock) Release() {
	defer k.endTurn()
	if k.LostError() == nil && k.last != nil && len(k.buffered) == 0 {
		k.ledger.cache(&snapshot{contents: k.Contents.Clone(), last: k.last})
	}
	k.producer.Close()
}
