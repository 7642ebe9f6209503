//go:build soak

package clustertest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/cluster"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

func TestAStoppingBrokerLeavesNoPolicyBehindAndCausesNoDrift(t *testing.T) {
	shared.RestoreAfter(t)
	r, victim := shared.Rig(t, testbed.ViaBroker), shared.Brokers[1]
	r.Config.FailoverWait = must.HangTimeout
	sweeper := r.SecondProcess(t)
	topics := func(prefix, fields string) (manifests []rig.Manifest) {
		for i := range 5 {
			manifests = append(manifests, rig.Topic(fmt.Sprint(prefix, i), fields))
		}
		return manifests
	}
	// The more bundles the broker has to hand over, the longer it gives false replies.
	r.ByHand(http.MethodPut, "namespaces/$T/ns", `{"bundles":{"numBundles":200}}`)
	shared.PlaceNamespace(t, r.Expand("$T/ns"), victim)
	edited, swept := r.Source("edited").Declare(topics("edited", "maxProducers: 1")...), sweeper.Source("swept").Declare(topics("swept", "maxProducers: 1")...)
	edited.Apply()
	swept.Apply()
	shared.Place(t, r.System()+"/ledger", shared.Brokers[0])
	r.NewEvents()

	edited.Declare(topics("edited", "")...)
	must.NoError(t, victim.Terminate())
	must.Eventually(t, "the broker to report a policy as unset", func() bool {
		for i := range 5 {
			if _, reply, err := victim.Broker.Send(t.Context(), http.MethodGet, r.Expand(fmt.Sprintf("/admin/v2/persistent/$T/ns/edited%d/maxProducers", i)), ""); err == nil && len(reply) == 0 {
				return true
			}
		}
		return false
	})
	sweep := make(chan *rig.Run)
	go func() { sweep <- swept.Sweep() }()
	edited.TryPush().Succeeds()
	(<-sweep).Succeeds().Wrote()

	must.NoError(t, victim.Stop())
	want := []string{"run.finished edited"}
	for i := range 5 {
		r.WantReply(fmt.Sprintf("persistent/$T/ns/edited%d/maxProducers", i), "")
		want = append(want, fmt.Sprintf("policy.removed persistent://$T/ns/edited%d maxProducers", i))
	}
	r.WantNewEvents(want...)
}

func TestALargeSourceHasNoFalseFailureOnAHealthyCluster(t *testing.T) {
	// Pulsar 4.0.7 cannot delete a namespace while it compacts that namespace's topic policies, so this cluster starts no compaction itself.
	r := cluster.Start(t, cluster.Options{Settings: []string{"brokerServiceCompactionMonitorIntervalInSeconds=0"}}).Rig(t, testbed.ViaBalancer)
	r.Config.FailoverWait = must.HangTimeout
	w, s := workload.W(r.Tenant, 200), r.Source("s")
	for name, text := range w.Files() {
		if name != "tenant.yaml" {
			text = strings.ReplaceAll(text, "spec:\n", "spec:\n  lifecyclePolicy: CleanUpAfterDeletion\n")
		}
		s.File(name, text)
	}
	if run := s.Apply(); run.Counts.Created != w.Namespaces*(1+w.Topics) {
		t.Errorf("got %+v", run.Counts)
	}
	s.Sweep().Succeeds().Wrote()

	for i := range w.Namespaces {
		name, _ := w.File(i)
		s.File(name, "")
	}
	if run := s.Approve().Apply(); run.Counts.Deleted != w.Namespaces*(1+w.Topics) {
		t.Errorf("got %+v", run.Counts)
	}
	for _, event := range r.NewEvents() {
		if strings.Contains(event, ".failed") || strings.Contains(event, ".drifted") {
			t.Error(event)
		}
	}
}
