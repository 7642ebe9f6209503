package outcome

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cenkalti/backoff/v5"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	rememberedEvents = 1 << 16
	firstRetry       = 100 * time.Millisecond
	longestRetry     = time.Minute
)

// Subscription says what Subscribe reads.
type Subscription struct {
	// Topic is the outcome topic. See the function Topic.
	Topic string
	// Name is the name under which the broker remembers what was handled. Of the
	// processes that share a name, one receives the events and the others stand by.
	Name string
	// FromStart makes a new subscription begin with the oldest retained event
	// instead of the next one. It has no effect on one that exists.
	FromStart bool
}

// eventKey is what makes two CloudEvents the same.
type eventKey struct{ source, id string }

// Subscribe calls handle for each event, one at a time and in order, until ctx
// ends. It then returns nil. It returns an error if it cannot subscribe or
// the subscription breaks for good. The client stays the caller's to close.
//
// An event is acknowledged once handle returns nil. After an error, handle gets
// the same event again, with a growing delay, and later events wait for it.
//
// Messages that Parse refuses are skipped, and so are repeats of recently handled
// events. That memory ends with the call, so handle should tolerate a rare repeat.
func Subscribe(ctx context.Context, client pulsar.Client, subscription Subscription, handle func(context.Context, Event) error) error {
	if subscription.Topic == "" || subscription.Name == "" {
		return errors.New("a subscription needs a topic and a name")
	}
	handled, err := lru.New[eventKey, struct{}](rememberedEvents)
	if err != nil {
		return err
	}
	consumer, err := subscription.open(ctx, client)
	if err != nil {
		return unlessEnded(ctx, fmt.Errorf("subscribe to %s: %w", subscription.Topic, err))
	}
	defer consumer.Close()

	for ctx.Err() == nil {
		message, err := consumer.Receive(ctx)
		if err != nil {
			return unlessEnded(ctx, fmt.Errorf("receive from %s: %w", subscription.Topic, err))
		}
		if event, err := Parse(message.Payload()); err == nil {
			key := eventKey{event.origin().Source, event.ID}
			if _, repeated := handled.Get(key); !repeated {
				if err := deliver(ctx, event, handle); err != nil {
					return unlessEnded(ctx, err)
				}
				handled.Add(key, struct{}{})
			}
		}
		// A lost acknowledgement only brings the message back, as a duplicate.
		_ = consumer.Ack(message)
	}
	return nil
}

// open gives up when ctx ends, which the client's own call does not.
func (s Subscription) open(ctx context.Context, client pulsar.Client) (pulsar.Consumer, error) {
	options := pulsar.ConsumerOptions{
		Topic:                       s.Topic,
		SubscriptionName:            s.Name,
		Type:                        pulsar.Failover,
		SubscriptionInitialPosition: pulsar.SubscriptionPositionLatest,
		AckWithResponse:             true,
	}
	if s.FromStart {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	}

	type result struct {
		consumer pulsar.Consumer
		err      error
	}
	opened := make(chan result)
	go func() {
		consumer, err := client.Subscribe(options)
		select {
		case opened <- result{consumer, err}:
		case <-ctx.Done():
			if err == nil {
				consumer.Close()
			}
		}
	}()
	select {
	case r := <-opened:
		return r.consumer, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// deliver retries in place, because a negative acknowledgement would let a
// later change to the same policy overtake this one. It fails only when ctx ends.
func deliver(ctx context.Context, event Event, handle func(context.Context, Event) error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = firstRetry, longestRetry
	for handle(ctx, event) != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delays.NextBackOff()):
		}
	}
	return nil
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
