package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// PackEvery is how many runs may write to the cluster between two calls of Pack.
const PackEvery = 256

// latest holds the last payload of each key. That of a deleted key is empty.
type latest map[string][]byte

func (l latest) note(message pulsar.Message) {
	// Compaction leaves the superseded slots of a batch without a key.
	if key := message.Key(); key != "" {
		l[key] = message.Payload()
	}
}

func (l latest) entries() []state.Entry {
	entries := make([]state.Entry, 0, len(l))
	for _, key := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, state.Entry{Key: key, Payload: l[key]})
	}
	return entries
}

// Pack stores every record again as it is, in a few large batches. Compaction keeps a record in the
// batch that it came in, and a ledger that grew by small pushes would be read one record at a time.
func (k *Lock) Pack(ctx context.Context) error {
	if !k.ledger.bus.MayBatch(ctx, k.ledger.topic, len(k.Contents.Records(""))) {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	records := latest{}
	err := k.ledger.bus.ReadAll(ctx, k.ledger.topic, func(message pulsar.Message) error {
		records.note(message)
		return nil
	})
	if err != nil {
		return err
	}
	// A compaction during the read can hide a deletion, so the ledger decides what still exists.
	live := k.Contents.Keys()
	return k.send(ctx, slices.DeleteFunc(records.entries(), func(e state.Entry) bool { return len(e.Payload) == 0 || !live[e.Key] }), true)
}
