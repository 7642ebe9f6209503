package acceptance

import (
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func subscriptionTo(topic, fields string) rig.Manifest {
	return rig.Kind("PulsarSubscription", `topic: "$T/ns/`+topic+`", `+fields)
}

func TestADeclaredSubscriptionKeepsMessages(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	base := []rig.Manifest{rig.Namespace(""), rig.Topic("paid-dlq", "")}
	s := r.Source("s").Declare(append(base, subscriptionTo("paid-dlq", "name: triage"))...)
	s.Apply()

	producer, err := r.Client().CreateProducer(pulsar.ProducerOptions{Topic: r.Expand("$T/ns/paid-dlq")})
	must.NoError(t, err)
	if _, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("lost order")}); err != nil {
		t.Fatal(err)
	}
	waits := func(subscription string) {
		t.Helper()
		if next := r.ByHand("GET", "persistent/$T/ns/paid-dlq/subscription/"+subscription+"/position/1", ""); !strings.HasSuffix(next, "lost order") {
			t.Fatalf("%s would get %q", subscription, next)
		}
	}
	s.Apply().Wrote()
	s.Declare(append(base,
		subscriptionTo("paid-dlq", "name: triage, initialPosition: Latest"),
		subscriptionTo("paid-dlq", "name: replay, initialPosition: Earliest"),
	)...).Apply().Wrote("PUT persistent/$T/ns/paid-dlq/subscription/replay")
	waits("triage")
	waits("replay")

	s.Declare(append(base, subscriptionTo("paid-dlq", "name: late"))...).Apply().Wrote("PUT persistent/$T/ns/paid-dlq/subscription/late")
	r.WantNotFound("persistent/$T/ns/paid-dlq/subscription/late/position/1")
	waits("triage")
}

func TestASubscriptionIsOnEveryPartition(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{TenantAdmin: true})
	base := []rig.Manifest{rig.Namespace(""), rig.Topic("t", "partitions: 2")}
	s := r.Source("s")
	s.Declare(base...).Apply()
	r.ByHand("PUT", "persistent/$T/ns/t-partition-0/subscription/half", `{"ledgerId":-1,"entryId":-1}`)

	s.Declare(append(base, subscriptionTo("t", "name: half"))...).Apply().Wrote("PUT persistent/$T/ns/t/subscription/half")
	r.WantReply("persistent/$T/ns/t-partition-1/subscriptions", `["half"]`)

	r.ByHand("POST", "persistent/$T/ns/t-partition-0/subscription/half/replicatedSubscriptionStatus", "true")
	s.Declare(append(base, subscriptionTo("t", "name: half, replicated: true"))...).Apply().
		Wrote("POST persistent/$T/ns/t/subscription/half/replicatedSubscriptionStatus")
}
