package bus

import (
	"context"
	"errors"

	"github.com/apache/pulsar-client-go/pulsar"
)

// Producer opens a producer.
func (b *Bus) Producer(ctx context.Context, options pulsar.ProducerOptions) (pulsar.Producer, error) {
	return open(ctx, b, options.Topic, func(client pulsar.Client) (pulsar.Producer, error) { return client.CreateProducer(options) })
}

// Send publishes messages in batches, and returns the last one's id once all are acknowledged.
func Send(ctx context.Context, producer pulsar.Producer, messages []*pulsar.ProducerMessage) (pulsar.MessageID, error) {
	ctx, cancel := context.WithTimeout(ctx, quietTimeout)
	defer cancel()
	type receipt struct {
		id  pulsar.MessageID
		err error
	}
	receipts := make([]chan receipt, len(messages))
	for i, message := range messages {
		// State and outcomes are about this cluster alone.
		message.DisableReplication = true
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
