package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestACompactedLedgerReadsTheSameWarmAndCold(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s")
	s.Declare(manyTopics(5, "")...).Push()

	// Another process writes, and deletes records, without the warm process knowing.
	warm := r.App
	r.App = r.NewApp()
	s.Declare(manyTopics(2, "messageTTL: 1h")...).Push()
	compactLedger(r)
	if records := r.Ledger().Records("s"); len(records) != 3 {
		t.Fatalf("a cold read has %d records, want 3", len(records))
	}
	r.App = warm
	s.Push().Says("No changes.")
	s.Declare(manyTopics(2, "")...).Push().Wrote("DELETE " + ns + "/messageTTL")
}

func TestARecordOfALaterVersionStopsAllWrites(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace(""))
	s.Push()
	publish := func(payload []byte) {
		producer := r.Producer(r.System() + "/ledger")
		defer producer.Close()
		if _, err := producer.Send(context.Background(), &pulsar.ProducerMessage{Key: "future", Payload: payload}); err != nil {
			t.Fatal(err)
		}
	}
	publish([]byte(`{"version":99}`))
	s.Declare(rig.Namespace("messageTTL: 1h")).TryPush().Fails("upgrade pulsync").Wrote()
	publish(nil)
	s.Push().Wrote("POST " + ns + "/messageTTL")
}

func TestTheBrokerIsAskedToCompactTheLedgerBetweenPacks(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace(""))
	s.Push()
	r.EditClusterRecord(func(c *state.Cluster) { c.RunsSincePack = ledger.RunsBetweenCompactions - 2 })
	for i, want := range []int{0, 1, 0} {
		if got := s.Declare(rig.Namespace(fmt.Sprintf("messageTTL: %dh", i+1))).Push().All.Under("/ledger/compaction"); len(got) != want {
			t.Errorf("push %d sent %v, want %d of those", i+1, got.Strings(), want)
		}
	}
	if runs := r.Ledger().Cluster.RunsSincePack; runs != ledger.RunsBetweenCompactions+1 {
		t.Errorf("the ledger counts %d runs since it was packed", runs)
	}
}

func TestAnAgedLedgerIsPackedAndLosesNothing(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.Source("other").Declare(manyTopics(20, "")...).Push()
	s := r.Source("s")
	s.Declare(rig.Namespace(""), rig.Topic("gone", "")).Push()

	// The ledger is made to say that the next run is the last before it is packed.
	r.EditClusterRecord(func(c *state.Cluster) { c.RunsSincePack = ledger.RunsBetweenPacks - 1 })
	producer := r.HoldLock()
	const fromLaterRelease = `{"version":1,"source":{"name":"later","novelty":7}}`
	must.Value(producer.Send(t.Context(), &pulsar.ProducerMessage{Key: "source/later", Payload: []byte(fromLaterRelease)}))(t)
	producer.Close()
	s.Declare(rig.Namespace("messageTTL: 1h")).Push()

	copies, batched := map[string]int{}, 0
	for _, message := range r.Messages(r.System() + "/ledger") {
		copies[string(message.Payload())]++
		if message.ID().BatchIdx() > 0 {
			batched++
		}
	}
	if batched == 0 {
		t.Error("no two records share a batch")
	}
	if copies[fromLaterRelease] != 2 {
		t.Errorf("the ledger has %d exact copies of a record that no run changed, want 2", copies[fromLaterRelease])
	}
	if contents := r.Ledger(); contents.Cluster.RunsSincePack != 0 || len(contents.Records("")) != 22 || len(contents.Sources) != 3 {
		t.Errorf("after packing: %+v, %d records, %d sources", contents.Cluster, len(contents.Records("")), len(contents.Sources))
	}
	s.Declare(rig.Namespace("")).Push().Wrote(http.MethodDelete + " " + ns + "/messageTTL")
}

func TestARunAfterAnUnfinishedOneWaitsUntilItsWritesAreInForce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.MaxStaleness = ledger.HandoverDelay + 3*time.Second
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", "messageTTL: 30d"))
	s.Push()
	r.EditClusterRecord(func(c *state.Cluster) { c.Writer = "killed" })
	began := time.Now()
	r.Inject(proxy.Fault{Method: http.MethodDelete, Path: "a/messageTTL", Forward: true, Before: func(proxy.Request) {
		if since := time.Since(began); since < r.Config.MaxStaleness {
			t.Errorf("the topic's TTL was removed after only %s", since)
		}
	}})
	s.Declare(rig.Namespace(""), rig.Topic("a", "")).Push().Wrote("DELETE " + topics + "a/messageTTL")
}
