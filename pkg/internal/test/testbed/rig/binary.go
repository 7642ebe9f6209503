package rig

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// Connect returns a superuser's client of the binary protocol.
func Connect(broker *testbed.Broker) (pulsar.Client, error) {
	return connectAs(broker, testbed.Superuser)
}

func connectAs(broker *testbed.Broker, role string) (pulsar.Client, error) {
	return pulsar.NewClient(pulsar.ClientOptions{URL: broker.BrokerURL, Authentication: pulsar.NewAuthenticationToken(broker.Token(role)), Logger: log.DefaultNopLogger()})
}

// Client is Connect for the rig's broker. The client is closed when the test ends.
func (r *Rig) Client() pulsar.Client { return r.ClientAs(testbed.Superuser) }

// ClientAs is Client with another role.
func (r *Rig) ClientAs(role string) pulsar.Client {
	r.T.Helper()
	client := must.Value(connectAs(r.Broker, role))(r.T)
	r.T.Cleanup(client.Close)
	return client
}

// Consumer connects a consumer with a role to a topic's shared subscription billing.
func (r *Rig) Consumer(role, topic string) pulsar.Consumer {
	r.T.Helper()
	return must.Value(r.ClientAs(role).Subscribe(pulsar.ConsumerOptions{Topic: r.Expand(topic), SubscriptionName: "billing", Type: pulsar.Shared}))(r.T)
}

// Producer opens a producer on a topic, whose name may have $T in it.
func (r *Rig) Producer(topic string) pulsar.Producer {
	r.T.Helper()
	return must.Value(r.Client().CreateProducer(pulsar.ProducerOptions{Topic: r.Expand(topic)}))(r.T)
}

// Messages reads a topic from its start, uncompacted.
func (r *Rig) Messages(topic string) []pulsar.Message {
	r.T.Helper()
	reader := must.Value(r.Client().CreateReader(pulsar.ReaderOptions{Topic: r.Expand(topic), StartMessageID: pulsar.EarliestMessageID()}))(r.T)
	defer reader.Close()
	var messages []pulsar.Message
	for reader.HasNext() {
		messages = append(messages, must.Value(reader.Next(context.Background()))(r.T))
	}
	return messages
}

// HoldLock waits for the lock, and keeps every run from it until the producer is closed.
func (r *Rig) HoldLock() (producer pulsar.Producer) {
	r.T.Helper()
	client := r.Client()
	must.Eventually(r.T, "the lock", func() bool {
		var err error
		producer, err = client.CreateProducer(pulsar.ProducerOptions{Topic: r.System() + "/ledger", ProducerAccessMode: pulsar.ProducerAccessModeExclusive})
		return err == nil
	})
	return producer
}

// EditClusterRecord changes the ledger's record of the cluster, as an earlier run might have left it.
func (r *Rig) EditClusterRecord(edit func(*state.Cluster)) {
	r.T.Helper()
	producer := r.HoldLock()
	defer producer.Close()
	cluster := r.Ledger().Cluster
	edit(&cluster)
	entry := cluster.Entry()
	must.Value(producer.Send(r.T.Context(), &pulsar.ProducerMessage{Key: entry.Key, Payload: entry.Payload}))(r.T)
}
