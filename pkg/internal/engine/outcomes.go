package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/bus"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// publisher sends one run's events. It opens its producer when the first is due.
type publisher struct {
	*run
	producer pulsar.Producer
}

func (a *apply) announce(ctx context.Context, events []outcome.Event) error {
	if len(events) == 0 {
		return nil
	}
	a.news = true
	if err := a.publisher.publish(ctx, events); err != nil {
		return fmt.Errorf("publish outcomes, which the next run will do: %w", err)
	}
	return nil
}

func (p *publisher) publish(ctx context.Context, events []outcome.Event) error {
	if p.producer == nil {
		// Batching by key keeps Key_Shared subscriptions in order.
		producer, err := p.bus.Producer(ctx, pulsar.ProducerOptions{
			Topic: outcome.Topic(p.connection.SystemNamespace), BatcherBuilderType: pulsar.KeyBasedBatchBuilder,
		})
		if err != nil {
			return err
		}
		p.producer = producer
	}
	messages := make([]*pulsar.ProducerMessage, len(events))
	for i, event := range events {
		cloudEvent, err := event.CloudEvent()
		if err != nil {
			return err
		}
		payload, err := json.Marshal(cloudEvent)
		if err != nil {
			return err
		}
		messages[i] = &pulsar.ProducerMessage{
			Key: event.Subject, Payload: payload, EventTime: event.Time,
			Properties: map[string]string{"content-type": "application/cloudevents+json; charset=UTF-8"},
		}
	}
	_, err := bus.Send(ctx, p.producer, messages)
	return err
}

func (p *publisher) close() {
	if p.producer != nil {
		p.producer.Close()
	}
}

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
		if err := sleep(ctx, time.Second); err != nil {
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
