// Package outcomes writes and reads the topic on which pulsync publishes its CloudEvents.
package outcomes

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Publisher sends one run's events. It is not safe for concurrent use.
type Publisher struct {
	Client *broker.Client
	// Lock gives access to the ledger, which stores the sequence number of the last event.
	Lock *ledger.Lock
	// RunID names the stream of sequence numbers, if this run starts one.
	RunID string

	// producer is nil until Open is called.
	producer func() (pulsar.Producer, error)
}

// Open starts to connect in the background. A run that will publish calls it early to save time.
func (p *Publisher) Open(ctx context.Context) {
	if p.producer != nil {
		return
	}
	// Batching by key keeps Key_Shared subscriptions in order.
	options := pulsar.ProducerOptions{Topic: p.Client.OutcomesTopic.Name, BatcherBuilderType: pulsar.KeyBasedBatchBuilder}
	producer := sync.OnceValues(func() (pulsar.Producer, error) { return p.Client.Bus.Producer(ctx, options) })
	p.producer = producer
	go func() { _, _ = producer() }()
}

// Publish numbers the events, sends them, and waits until the broker has stored them.
func (p *Publisher) Publish(ctx context.Context, events []outcome.Event) error {
	p.Open(ctx)
	producer, err := p.producer()
	if err != nil {
		p.producer = nil
		return err
	}
	batched := p.Client.Bus.MayBatch(ctx, producer.Topic(), len(events))
	if batched {
		events = groupedBySubject(events)
	}
	cluster := p.Lock.Contents.Cluster
	if cluster.Stream == "" {
		cluster.Stream, cluster.Published = p.RunID, 0
	}
	messages := make([]*pulsar.ProducerMessage, len(events))
	for i, event := range events {
		cluster.Published++
		if messages[i], err = messageOf(event, cluster.Stream, cluster.Published); err != nil {
			return err
		}
	}
	if _, err := bus.Send(ctx, producer, messages, batched); err != nil {
		return err
	}
	// The number is recorded only after the send. A kill then repeats numbers, whereas a skipped one would look like a lost event.
	return p.Lock.AppendLater(cluster.Entry())
}

func messageOf(event outcome.Event, stream string, sequence uint64) (*pulsar.ProducerMessage, error) {
	cloudEvent, err := event.CloudEvent()
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(cloudEvent)
	return &pulsar.ProducerMessage{
		Key: event.Subject, Payload: payload, EventTime: event.Time,
		Properties: map[string]string{
			"content-type":           "application/cloudevents+json; charset=UTF-8",
			outcome.StreamProperty:   stream,
			outcome.SequenceProperty: strconv.FormatUint(sequence, 10),
		},
	}, err
}

// groupedBySubject puts events in the order in which batches by key reach the topic, so that they are numbered in that order.
func groupedBySubject(events []outcome.Event) []outcome.Event {
	first := map[string]int{}
	for i, event := range slices.Backward(events) {
		first[event.Subject] = i
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b outcome.Event) int { return first[a.Subject] - first[b.Subject] })
}

// Close waits for a connection that is being opened, and closes it.
func (p *Publisher) Close() {
	if p.producer == nil {
		return
	}
	if producer, err := p.producer(); err == nil {
		producer.Close()
	}
}
