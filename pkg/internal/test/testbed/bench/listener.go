package main

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsync/pulsync/pkg/outcome"
)

const outcomeTimeout = 5 * time.Minute

// listener is a subscriber to a site's outcomes. It is connected directly, so its commands are not counted.
type listener struct {
	client   pulsar.Client
	consumer pulsar.Consumer
}

func (s *site) listen() (*listener, error) {
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: s.broker.BrokerURL, Authentication: pulsar.NewAuthenticationToken(s.broker.Token(superuser)), Logger: log.DefaultNopLogger(),
	})
	if err != nil {
		return nil, err
	}
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: outcome.Topic(s.system), SubscriptionName: "bench"})
	if err != nil {
		client.Close()
		return nil, err
	}
	return &listener{client, consumer}, nil
}

func (l *listener) close() { l.client.Close() }

// awaitSet returns when a commit's change to a topic is announced.
func (l *listener) awaitSet(ctx context.Context, topic, revision string) error {
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	for {
		message, err := l.consumer.Receive(ctx)
		if err != nil {
			return fmt.Errorf("wait for the outcome of %s: %w", revision, err)
		}
		_ = l.consumer.Ack(message)
		event, err := outcome.Parse(message.Payload())
		switch {
		case err != nil:
			return err
		case event.Type == outcome.PolicySet && event.Change.Revision == revision && event.Subject == "persistent://"+topic:
			return nil
		case event.Run != nil && (!event.Run.Succeeded || event.Run.Revision == revision && event.Run.Counts.Set == 0):
			return fmt.Errorf("the run set nothing or failed: %+v", *event.Run)
		}
	}
}
