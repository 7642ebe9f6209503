package rig

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

// Client is a superuser's client of the binary protocol.
func (r *Rig) Client() pulsar.Client {
	r.T.Helper()
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: r.Broker.BrokerURL, Authentication: pulsar.NewAuthenticationToken(r.Broker.Token("admin")), Logger: log.DefaultNopLogger(),
	})
	r.check(err)
	r.T.Cleanup(client.Close)
	return client
}

// Producer opens a producer on a topic, whose name may have $T in it.
func (r *Rig) Producer(topic string) pulsar.Producer {
	r.T.Helper()
	producer, err := r.Client().CreateProducer(pulsar.ProducerOptions{Topic: r.Expand(topic)})
	r.check(err)
	return producer
}

// Messages reads a topic from its start, uncompacted.
func (r *Rig) Messages(topic string) []pulsar.Message {
	r.T.Helper()
	reader, err := r.Client().CreateReader(pulsar.ReaderOptions{Topic: r.Expand(topic), StartMessageID: pulsar.EarliestMessageID()})
	r.check(err)
	defer reader.Close()
	var messages []pulsar.Message
	for reader.HasNext() {
		message, err := reader.Next(context.Background())
		r.check(err)
		messages = append(messages, message)
	}
	return messages
}
