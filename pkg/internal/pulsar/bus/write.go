package bus

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

// Producer opens a producer.
func (b *Bus) Producer(ctx context.Context, options pulsar.ProducerOptions) (pulsar.Producer, error) {
	return open(ctx, b, options.Topic, func(client pulsar.Client) (pulsar.Producer, error) { return client.CreateProducer(options) })
}

const (
	// batchFrom is how many messages are worth the read that lets them go in batches.
	batchFrom = 16
	// believedFor is how long that read holds.
	believedFor = 10 * time.Second
)

type replication struct {
	isLocal bool
	at      time.Time
}

// MayBatch reports whether so many messages should go to a topic in batches. State and outcomes are
// about one cluster, and the client sends singly what it marks so. Only a topic that is not replicated needs no mark.
func (b *Bus) MayBatch(ctx context.Context, topic string, messages int) bool {
	if messages < batchFrom {
		return false
	}
	if seen, ok := b.replication.Load(topic); ok && time.Since(seen.(replication).at) < believedFor {
		return seen.(replication).isLocal
	}
	// The send must not wait long for what only makes it quicker.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	clusters, _ := adminapi.Get[[]string](ctx, b.admin, "/admin/v2/"+strings.Replace(topic, "://", "/", 1)+"/replication", url.Values{"applied": {"true"}})
	b.replication.Store(topic, replication{isLocal: len(clusters) == 1, at: time.Now().Round(0)})
	return len(clusters) == 1
}

// Send publishes messages, and returns the last one's id once all are acknowledged.
func Send(ctx context.Context, producer pulsar.Producer, messages []*pulsar.ProducerMessage, batched bool) (pulsar.MessageID, error) {
	ctx, cancel := context.WithTimeout(ctx, quietTimeout)
	defer cancel()
	type receipt struct {
		id  pulsar.MessageID
		err error
	}
	receipts := make([]chan receipt, len(messages))
	for i, message := range messages {
		message.DisableReplication = !batched
		receipts[i] = make(chan receipt, 1)
		producer.SendAsync(ctx, message, func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { receipts[i] <- receipt{id, err} })
	}
	// Flushing can block while the producer reconnects, and the receipts tell all that it could.
	go func() { _ = producer.FlushWithCtx(ctx) }()
	var last pulsar.MessageID
	for _, next := range receipts {
		select {
		case r := <-next:
			if r.err != nil {
				return nil, r.err
			}
			last = r.id
		case <-ctx.Done():
			return nil, errors.Join(errors.New("the broker did not acknowledge"), ctx.Err())
		}
	}
	return last, nil
}
