package main

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// subscribe connects straight to the broker, so that the subscriber's commands are not counted.
func (f *gitServer) subscribe() (err error) {
	if f.client, err = rig.Connect(f.broker); err == nil {
		f.outcomes, err = f.client.Subscribe(pulsar.ConsumerOptions{Topic: outcome.Topic(f.system), SubscriptionName: "bench"})
	}
	return err
}

// awaitSet returns when the event for the last commit's edit arrives.
func (f *gitServer) awaitSet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, must.HangTimeout)
	defer cancel()
	for {
		message, err := f.outcomes.Receive(ctx)
		if err != nil {
			return fmt.Errorf("wait for the outcome of %s: %w", f.head, err)
		}
		_ = f.outcomes.Ack(message)
		event, err := outcome.Parse(message.Payload())
		switch {
		case err != nil:
			return err
		case event.Type == outcome.PolicySet && event.Change.Revision == f.head && event.Subject == "persistent://"+f.edited:
			return nil
		case event.Run != nil && (!event.Run.Succeeded || event.Run.Revision == f.head && event.Run.Counts.Set == 0):
			return fmt.Errorf("the run set nothing or failed: %+v", *event.Run)
		}
	}
}
