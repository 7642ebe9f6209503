package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// publisher sends one run's events.
type publisher struct {
	*run
	// lock has the ledger, which keeps the number of the last event.
	lock *ledger.Lock
	// producer is nil until an event is due, or sure to be.
	producer func() (pulsar.Producer, error)
}

// open starts to connect, and does not wait.
func (p *publisher) open(ctx context.Context) {
	if p.producer != nil {
		return
	}
	// Batching by key keeps Key_Shared subscriptions in order.
	options := pulsar.ProducerOptions{Topic: outcome.Topic(p.connection.SystemNamespace), BatcherBuilderType: pulsar.KeyBasedBatchBuilder}
	producer := sync.OnceValues(func() (pulsar.Producer, error) { return p.bus.Producer(ctx, options) })
	p.producer = producer
	p.background.Go(func() { _, _ = producer() })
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
	p.open(ctx)
	producer, err := p.producer()
	if err != nil {
		p.producer = nil
		return err
	}
	batched := p.bus.MayBatch(ctx, producer.Topic(), len(events))
	if batched {
		events = groupedBySubject(events)
	}
	cluster := p.lock.Contents.Cluster
	if cluster.Stream == "" {
		cluster.Stream, cluster.Published = p.result.Run.ID, 0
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
		cluster.Published++
		messages[i] = &pulsar.ProducerMessage{
			Key: event.Subject, Payload: payload, EventTime: event.Time,
			Properties: map[string]string{
				"content-type":           "application/cloudevents+json; charset=UTF-8",
				outcome.StreamProperty:   cluster.Stream,
				outcome.SequenceProperty: strconv.FormatUint(cluster.Published, 10),
			},
		}
	}
	if _, err := bus.Send(ctx, producer, messages, batched); err != nil {
		return err
	}
	// The number is recorded only after the send. A kill then repeats numbers, whereas skipping one would be a false gap.
	return p.lock.AppendLater(cluster.Entry())
}

// groupedBySubject puts events in the order in which batches by key reach the topic, so that they are numbered in that order.
func groupedBySubject(events []outcome.Event) []outcome.Event {
	first := map[string]int{}
	for i, event := range slices.Backward(events) {
		first[event.Subject] = i
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b outcome.Event) int { return first[a.Subject] - first[b.Subject] })
}

func (p *publisher) close() {
	if p.producer == nil {
		return
	}
	if producer, err := p.producer(); err == nil {
		producer.Close()
	}
}
