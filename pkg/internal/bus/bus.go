// Package bus is the binary protocol: the client, and bounded ways to read and write a topic.
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/credentials"
)

const (
	connectTimeout   = 3 * time.Second
	operationTimeout = 8 * time.Second
	// quietTimeout bounds the wait for a message or an acknowledgement that is known to be due.
	quietTimeout = 30 * time.Second
)

// Dial returns a client. It connects on first use. Without a broker URL it looks the address up over HTTP.
func Dial(connection config.Connection, creds *credentials.Credentials) (pulsar.Client, error) {
	options := pulsar.ClientOptions{
		URL:               cmp.Or(connection.BrokerURL, connection.AdminURL),
		ConnectionTimeout: connectTimeout,
		OperationTimeout:  operationTimeout,
		TLSConfig:         creds.TLS,
		Logger:            log.DefaultNopLogger(),
		MetricsRegisterer: prometheus.NewRegistry(),
	}
	if creds.Token != nil {
		options.Authentication = pulsar.NewAuthenticationTokenFromSupplier(creds.Token)
	}
	client, err := pulsar.NewClient(options)
	if err != nil {
		return nil, fmt.Errorf("%w; check PULSYNC_BROKER_URL", err)
	}
	return client, nil
}

// Open runs one of the client's constructors, which take no context, until ctx ends.
func Open[T any](ctx context.Context, open func() (T, error), discard func(T)) (T, error) {
	type opened struct {
		value T
		err   error
	}
	done := make(chan opened)
	go func() {
		value, err := open()
		select {
		case done <- opened{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// Producer opens a producer.
func Producer(ctx context.Context, client pulsar.Client, options pulsar.ProducerOptions) (pulsar.Producer, error) {
	return Open(ctx, func() (pulsar.Producer, error) { return client.CreateProducer(options) }, pulsar.Producer.Close)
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
