package engine

import (
	"context"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Events visits the payloads on the outcomes topic without leaving a
// subscription: if asked the stored ones, and if asked those that follow.
func (e *Engine) Events(ctx context.Context, stored, follow bool, visit func(payload []byte) error) error {
	_, outcomes := policy.SystemTopics(e.connection.SystemNamespace)
	// Opening a reader would create the topic.
	for {
		missing, err := e.missingTopics(ctx)
		if err != nil {
			return err
		}
		if !slices.Contains(missing, outcomes) {
			break
		}
		if !follow {
			return nil
		}
		stored = true
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	defer e.bus.Use()()
	start := pulsar.LatestMessageID()
	if stored {
		start = pulsar.EarliestMessageID()
	}
	reader, err := e.bus.Reader(ctx, pulsar.ReaderOptions{Topic: outcomes.Name, StartMessageID: start})
	if err != nil {
		return err
	}
	defer reader.Close()
	for follow {
		message, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		if err := visit(message.Payload()); err != nil {
			return err
		}
	}
	last, err := bus.Last(ctx, reader)
	if err != nil {
		return err
	}
	return bus.ReadTo(ctx, reader, last, func(message pulsar.Message) error { return visit(message.Payload()) })
}
