package ledger

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// recordingProducer records the keys that it is given, and answers each with err.
type recordingProducer struct {
	pulsar.Producer
	keys []string
	err  error
}

func (p *recordingProducer) Close()                             {}
func (p *recordingProducer) FlushWithCtx(context.Context) error { return nil }

func (p *recordingProducer) SendAsync(_ context.Context, m *pulsar.ProducerMessage, done func(pulsar.MessageID, *pulsar.ProducerMessage, error)) {
	p.keys = append(p.keys, m.Key)
	done(idOf(int64(len(p.keys))), m, p.err)
}

func (p *recordingProducer) wantSent(t *testing.T, keys ...string) {
	t.Helper()
	if !slices.Equal(p.keys, keys) {
		t.Errorf("sent %q, want %q", p.keys, keys)
	}
}

func newLock() (*Lock, *recordingProducer) {
	producer := &recordingProducer{}
	return &Lock{endTurn: func() {}, Contents: state.NewLedger(), ledger: New(nil, "topic", nil), producer: &bus.Producer{Producer: producer}}, producer
}

func store(t *testing.T, lock *Lock, entries ...state.Entry) error {
	t.Helper()
	must.NoError(t, lock.AppendLater(entries...))
	return lock.Flush(t.Context())
}

var entryA, entryB = state.Source{Name: "a"}.Entry(), state.Source{Name: "b"}.Entry()

func TestABufferedEntryAppliesAtOnceAndIsSentWithTheNext(t *testing.T) {
	lock, producer := newLock()
	must.NoError(t, lock.AppendLater(entryA))
	if _, ok := lock.Contents.Sources["a"]; !ok {
		t.Error("the contents lack the buffered entry")
	}
	producer.wantSent(t)
	must.NoError(t, store(t, lock, entryB))
	producer.wantSent(t, entryA.Key, entryB.Key)
}

func TestConfirmWritesOnlyOnceTheLastAcknowledgementHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock, producer := newLock()
		must.NoError(t, store(t, lock, entryA))
		time.Sleep(confirmationTTL)
		must.NoError(t, lock.Confirm(t.Context()))
		producer.wantSent(t, entryA.Key)
		time.Sleep(time.Nanosecond)
		must.NoError(t, lock.Confirm(t.Context()))
		producer.wantSent(t, entryA.Key, "cluster")
	})
}

func TestOneFailedSendLosesTheLockForGood(t *testing.T) {
	lock, producer := newLock()
	producer.err = io.EOF
	first := store(t, lock, entryA)
	producer.err = nil
	for i, err := range []error{first, lock.LostError(), store(t, lock, entryB), store(t, lock), lock.Confirm(t.Context())} {
		if !errors.Is(err, io.EOF) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	producer.wantSent(t, entryA.Key)
}

func TestReleaseCachesOnlyContentsThatAreAllStored(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(*Lock, *recordingProducer)
		cached bool
	}{
		"everything was sent":  {func(*Lock, *recordingProducer) {}, true},
		"an entry is buffered": {func(lock *Lock, _ *recordingProducer) { must.NoError(t, lock.AppendLater(entryB)) }, false},
		"a send failed": {func(lock *Lock, producer *recordingProducer) {
			producer.err = io.EOF
			_ = store(t, lock, entryB)
		}, false},
	} {
		lock, producer := newLock()
		must.NoError(t, store(t, lock, entryA))
		c.then(lock, producer)
		lock.Release()
		if cached := lock.ledger.cached.Load() != nil; cached != c.cached {
			t.Errorf("%s: cached is %t", name, cached)
		}
	}
}
