package subscribertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func connect(t *testing.T) pulsar.Client {
	t.Helper()
	broker := testbed.Shared(t)
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL:            broker.BrokerURL,
		Authentication: pulsar.NewAuthenticationToken(broker.Token("admin")),
		Logger:         pulsarlog.DefaultNopLogger(),
	})
	must.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// policySet returns the payload of an event.
func policySet(t *testing.T, source, id string) string {
	t.Helper()
	event := outcome.Event{
		ID: id, Type: outcome.PolicySet, Subject: "acme/orders", Time: time.Now(),
		Change: &outcome.Change{Origin: outcome.Origin{Source: source}, Resource: "acme/orders", Policy: "messageTTL"},
	}
	return string(must.Value(json.Marshal(must.Value(event.CloudEvent())(t)))(t))
}

// topicWith returns a subscription to a new outcome topic that holds payloads.
func topicWith(t *testing.T, client pulsar.Client, payloads ...string) outcome.Subscription {
	t.Helper()
	broker, tenant := testbed.Shared(t), testbed.Name("outcome")
	namespace := tenant + "/system"
	broker.MustCall(t, "PUT", "/admin/v2/tenants/"+tenant, fmt.Sprintf(`{"allowedClusters":[%q]}`, broker.Cluster))
	broker.MustCall(t, "PUT", "/admin/v2/namespaces/"+namespace, fmt.Sprintf(
		`{"replication_clusters":[%q],"retention_policies":{"retentionTimeInMinutes":10,"retentionSizeInMB":10}}`, broker.Cluster))
	broker.MustCall(t, "PUT", "/admin/v2/persistent/"+namespace+"/outcomes", "")

	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: outcome.Topic(namespace), DisableBatching: true})
	must.NoError(t, err)
	defer producer.Close()
	for _, payload := range payloads {
		_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payload)})
		must.NoError(t, err)
	}
	return outcome.Subscription{Topic: outcome.Topic(namespace), Name: "test", FromStart: true}
}

// expectCalls subscribes until the handler has been called once for each of want. The calls numbered in failing fail.
func expectCalls(t *testing.T, client pulsar.Client, subscription outcome.Subscription, want []string, failing ...int) {
	t.Helper()
	ctx, cancel := context.WithCancel(must.Context(t))
	defer cancel()
	var got []string
	must.NoError(t, outcome.Subscribe(ctx, client, subscription, func(_ context.Context, event outcome.Event) error {
		got = append(got, event.Change.Source+event.ID)
		if len(got) == len(want) {
			cancel()
		}
		if slices.Contains(failing, len(got)) {
			return errors.New("not now")
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("handled %v, want %v", got, want)
	}
}

func TestSubscribeDropsDuplicatesAndForeignMessages(t *testing.T) {
	t.Parallel()
	client := connect(t)
	first := policySet(t, "a", "1")
	newer := strings.Replace(policySet(t, "a", "9"), "set.v1", "set.v2", 1)
	subscription := topicWith(t, client, first, "foreign", first, newer, policySet(t, "b", "1"), policySet(t, "a", "2"))
	expectCalls(t, client, subscription, []string{"a1", "b1", "a2"})
}

func TestSubscribeRedeliversInOrderAfterAnError(t *testing.T) {
	t.Parallel()
	client := connect(t)
	subscription := topicWith(t, client, policySet(t, "a", "1"), policySet(t, "a", "2"))
	expectCalls(t, client, subscription, []string{"a1", "a1", "a1", "a2"}, 1, 2)
}

func TestSubscribeResumesAtTheFirstUnhandledEvent(t *testing.T) {
	t.Parallel()
	client := connect(t)
	subscription := topicWith(t, client, policySet(t, "a", "1"), policySet(t, "a", "2"), policySet(t, "a", "3"))
	expectCalls(t, client, subscription, []string{"a1", "a2"}, 2)
	expectCalls(t, client, subscription, []string{"a2", "a3"})
}

func TestSubscribeReportsAMissingTopic(t *testing.T) {
	t.Parallel()
	subscription := outcome.Subscription{Topic: outcome.Topic(testbed.Name("absent") + "/system"), Name: "test"}
	err := outcome.Subscribe(t.Context(), connect(t), subscription, nil)
	if err == nil || !strings.Contains(err.Error(), subscription.Topic) {
		t.Errorf("got %v, want an error that names the topic", err)
	}
}
