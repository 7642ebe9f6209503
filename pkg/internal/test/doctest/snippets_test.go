package doctest

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/outcome"
)

// The manual's Go blocks, word for word, so that they are compiled.

var _ = func(ctx context.Context, client pulsar.Client, page func(ctx context.Context, subject, policy, reason string) error) error {
	subscription := outcome.Subscription{Topic: outcome.Topic("pulsync/system"), Name: "audit", FromStart: true}
	err := outcome.Subscribe(ctx, client, subscription, func(ctx context.Context, e outcome.Event) error {
		if e.Type == outcome.PolicyFailed {
			return page(ctx, e.Subject, e.Change.Policy, e.Change.Reason)
		}
		return nil
	})
	return err
}
