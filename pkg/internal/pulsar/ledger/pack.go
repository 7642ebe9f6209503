package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

const (
	// RunsBetweenPacks is how many runs may write to the cluster between two calls of Pack.
	RunsBetweenPacks = 128
	// RunsBetweenCompactions is how many may do so between two requests for compaction. Those add nothing to the topic, so they can be more frequent.
	// It must divide RunsBetweenPacks, because a pack is always followed by one.
	RunsBetweenCompactions = RunsBetweenPacks / 4
)

// lastPayloads holds the last payload of each key. A deleted key has an empty payload.
type lastPayloads map[string][]byte

// add is a visitor for a read, and never fails.
func (l lastPayloads) add(message pulsar.Message) error {
	// Compaction removes the key from the superseded messages of a batch.
	if key := message.Key(); key != "" {
		l[key] = message.Payload()
	}
	return nil
}

func (l lastPayloads) entries() []state.Entry {
	entries := make([]state.Entry, 0, len(l))
	for _, key := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, state.Entry{Key: key, Payload: l[key]})
	}
	return entries
}

// Pack rewrites every record unchanged, in a few large batches. Compaction keeps each record in its original batch, so a ledger that grew
// by many small runs would otherwise be read one record at a time.
func (k *Lock) Pack(ctx context.Context) error {
	if !k.ledger.bus.MayBatch(ctx, k.ledger.topic, len(k.Contents.Records(""))) {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	records := lastPayloads{}
	// Packing only saves time, so it does not wait for an outage.
	if err := k.ledger.bus.ReadAll(failover.Without(ctx), k.ledger.topic, records.add); err != nil {
		return err
	}
	// A compaction during the read can hide a deletion, so the lock's own contents decide which keys still exist.
	live := k.Contents.Keys()
	return k.send(ctx, slices.DeleteFunc(records.entries(), func(e state.Entry) bool { return len(e.Payload) == 0 || !live[e.Key] }), true)
}
