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
	// minBatch is the fewest messages for which batching is worth the admin request that checks the topic's replication.
	minBatch = 16
	// replicationCacheTTL is how long the answer to that request is cached.
	replicationCacheTTL = 10 * time.Second
)

type replication struct {
	isLocal bool
	at      time.Time
}

// MayBatch reports whether that many messages should be sent to a topic in batches. Ledger entries and outcomes concern one cluster, so
// they are normally sent with replication disabled, and the client does not batch such messages. They can therefore be batched only if the
// topic is not replicated at all.
func (b *Bus) MayBatch(ctx context.Context, topic string, messages int) bool {
	if messages < minBatch {
		return false
	}
	if seen, ok := b.replication.Load(topic); ok && time.Since(seen.(replication).at) < replicationCacheTTL {
		return seen.(replication).isLocal
	}
	// Batching is only an optimisation, so the check must not delay the send for long.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	clusters, _ := adminapi.Get[[]string](ctx, b.admin, "/admin/v2/"+strings.Replace(topic, "://", "/", 1)+"/replication", url.Values{"applied": {"true"}})
	b.replication.Store(topic, replication{isLocal: len(clusters) == 1, at: time.Now().Round(0)})
	return len(clusters) == 1
}

// Send publishes messages, and returns the last one's id once all are acknowledged.
func Send(ctx context.Context, producer pulsar.Producer, messages []*pulsar.ProducerMessage, batched bool) (pulsar.MessageID, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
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
	// Flushing can block while the producer reconnects, so it runs in the background. The receipts report any error.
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
