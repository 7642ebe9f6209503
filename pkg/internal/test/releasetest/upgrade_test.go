package releasetest

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// replay gives a rig the release's ledger in its original batches, and returns the intents that its killed run left.
func replay(t *testing.T, r *rig.Rig, released release) (pending []state.Intent) {
	tenant, _, _ := strings.Cut(r.System(), "/")
	r.ByHand(http.MethodPut, "tenants/"+tenant, `{"allowedClusters":["`+r.Broker.Cluster+`"]}`)
	r.ByHand(http.MethodPut, "namespaces/"+r.System(), `{"retention_policies":{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}}`)
	r.ByHand(http.MethodPut, "persistent/"+r.System()+"/ledger", "")
	producer, ledger := r.Producer(r.System()+"/ledger"), state.NewLedger()
	defer producer.Close()
	messages := released.ledger(t)
	for i, m := range messages {
		entry := state.Entry{Key: r.Expand(m.Key), Payload: []byte(r.Expand(string(m.Payload)))}
		must.NoError(t, ledger.Apply(entry))
		producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Key: entry.Key, Payload: entry.Payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if err != nil {
				t.Error(err)
			}
		})
		if i == len(messages)-1 || messages[i+1].Batch != m.Batch {
			must.NoError(t, producer.FlushWithCtx(t.Context()))
		}
	}
	for _, record := range ledger.Records("orders") {
		pending = append(pending, record.Pending...)
	}
	return pending
}

func TestARunGoesOnFromTheReleasedLedger(t *testing.T) {
	eachRelease(t, func(t *testing.T, released release) {
		r, manifests := rig.With(t, rig.Options{NoTenant: true}), released.text(t, "orders.yaml")
		// The resources are made under another ledger, so that all claims in this one are the release's.
		builder := r.SecondProcess(t)
		builder.Config.Connections[0].SystemNamespace = r.Tenant + "-builder/system"
		builder.Source("orders").File("orders.yaml", manifests).Apply()
		r.ByHand(http.MethodPost, "namespaces/$T/ns/messageTTL", "7")
		pending := replay(t, r, released)
		if len(pending) == 0 {
			t.Fatal("the ledger has no unfinished write")
		}

		orders := r.Source("orders").File("orders.yaml", manifests)
		orders.Apply().Wrote()
		r.WantReply("namespaces/$T/ns/messageTTL", "7")
		events := r.Events()
		for _, intent := range pending {
			if !slices.ContainsFunc(events, func(e outcome.Event) bool { return e.ID == intent.EventID }) {
				t.Errorf("the killed run's %s %s was not announced under its id", intent.Action, intent.Key)
			}
		}

		// A claimed policy is removed, a topic that the source created is deleted, and a suspended one is left alone.
		documents := slices.DeleteFunc(strings.Split(manifests, "---\n"), func(document string) bool { return strings.Contains(document, "ns/scratch") })
		edited := strings.NewReplacer("deduplication: true, ", "", "maxConsumers: 3", "maxConsumers: 4").Replace(strings.Join(documents, "---\n"))
		orders.File("orders.yaml", edited).TryApply().Says("frozen for the audit")
		r.WantReply("namespaces/$T/ns/deduplication", "")
		r.WantReply("persistent/$T/ns/frozen/maxConsumers", "3")
		if topics := r.ByHand(http.MethodGet, "persistent/$T/ns", ""); strings.Contains(topics, "scratch") {
			t.Errorf("the topic that lost its manifest is among %s", topics)
		}
	})
}
