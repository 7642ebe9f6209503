package geotest

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// wantDelivery checks that a message which is sent to one broker arrives from the other.
func wantDelivery(t *testing.T, topic string, from, to *rig.Rig) {
	t.Helper()
	ctx := must.Context(t)
	consumer, err := to.Client().Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "test"})
	must.NoError(t, err)
	defer consumer.Close()
	producer, err := from.Client().CreateProducer(pulsar.ProducerOptions{Topic: topic})
	must.NoError(t, err)
	defer producer.Close()
	_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte("from " + from.Broker.Cluster)})
	must.NoError(t, err)
	message, err := consumer.Receive(ctx)
	must.NoError(t, err)
	if string(message.Payload()) != "from "+from.Broker.Cluster || message.IsReplicated() != (from != to) {
		t.Fatalf("received %q, replicated from %q", message.Payload(), message.GetReplicatedFrom())
	}
}

func TestOneSourceReplicatesBetweenTwoClusters(t *testing.T) {
	east := rig.With(t, rig.Options{Broker: testbed.Start(t, "--cluster", "east"), NoTenant: true})
	west := rig.With(t, rig.Options{Broker: testbed.Start(t, "--cluster", "west"), NoTenant: true})
	west.Tenant = east.Tenant
	connections := append(east.Config.Connections, west.Config.Connections...)
	var manifests []rig.Manifest
	for i, names := range [][2]string{{"east", "west"}, {"west", "east"}} {
		here, there := names[0], names[1]
		connections[i].Name, connections[i].ClusterName, connections[i].LendsCredentials = here, here, true
		on := "connectionRef: {name: " + here + "}, "
		refs := on + "geoReplicationRefs: [{name: to-" + there + "}]"
		manifests = append(manifests, geo(on+"destinationConnectionRef: {name: "+there+"}").Named("to-"+there),
			rig.Tenant(refs), rig.Namespace(refs), rig.Topic("orders", refs), rig.Topic("replies", on))
	}

	east.Config.Connections, east.Config.DefaultConnection = connections, "east"
	s := east.Source("s").Declare(manifests...)
	s.Job.Source.Connection = "east"

	s.Apply()
	wantDelivery(t, east.Expand("$T/ns/orders"), east, west)
	wantDelivery(t, east.Expand("$T/ns/replies"), west, east)

	west.Proxy.Take()
	s.Apply().Wrote()
	if writes := west.Proxy.Take().Writes(); len(writes) > 0 {
		t.Fatalf("a second run wrote to west: %v", writes.Strings())
	}

	wantNoStateInAReplicatedNamespace(t, east, west)
}

// A tenant admin may choose a replicated namespace as the system namespace, or replicate it later.
func wantNoStateInAReplicatedNamespace(t *testing.T, east, west *rig.Rig) {
	r := rig.With(t, rig.Options{Broker: east.Broker, NoTenant: true})
	r.Tenant, r.Config.Connections[0].SystemNamespace, r.Config.LockWait = east.Tenant, east.Expand("$T/state"), must.HangTimeout
	s := r.Source("s").Declare(rig.Kind("PulsarNamespace", `name: "$T/local", messageTTL: 1h`))
	replicate := func(eastList, westList string) {
		east.ByHand("POST", "namespaces/$T/state/replication", eastList)
		west.ByHand("POST", "namespaces/$T/state/replication", westList)
	}
	const both, refusal = `["east","west"]`, "the system namespace $T/state is replicated among east, west"
	east.ByHand("PUT", "namespaces/$T/state", "")
	west.ByHand("PUT", "namespaces/$T/state", "")

	replicate(both, both)
	s.Plan().Fails(refusal)
	if writes := s.TryApply().Fails(refusal).All.Writes(); len(writes) > 0 {
		t.Fatalf("the refused run sent %v", writes.Strings())
	}
	replicate(`["east"]`, `["west"]`)
	s.Apply()

	replicate(both, both)
	must.Eventually(t, "west's replicator to connect", func() bool {
		return strings.Contains(east.ByHand("GET", "persistent/$T/state/ledger/stats", ""), `"inboundConnection":"`)
	})
	// The replicator keeps the lock busy, so this run waits for as long as it may before it is refused.
	r.Config.LockWait = time.Second
	s.Declare(rig.Kind("PulsarNamespace", `name: "$T/local"`)).TryApply().Fails(refusal).Wrote()
	replicate(`["east"]`, `["west"]`)
	r.Config.LockWait = must.HangTimeout
	s.Apply().Wrote("DELETE namespaces/$T/local/messageTTL")
}
