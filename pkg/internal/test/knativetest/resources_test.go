package knativetest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestACustomResourceIsAppliedAndItsStatusStartsNoRun(t *testing.T) {
	in := install(t)
	cluster := sharedCluster(t)
	configuration := filepath.Join(t.TempDir(), "config.yaml")
	must.NoError(t, os.WriteFile(configuration, fmt.Appendf(nil,
		"sources: [{name: team, kubernetes: {namespace: orders, kubeconfig: %q}, scope: {tenants: [%q]}}]",
		cluster.Grant(t, "orders"), in.Tenant), 0o600))
	in.source = []string{"PULSYNC_CONFIG=" + configuration}
	in.start("crchange", in.Env()...)
	in.start("sweep")

	declare := func(ttl string) {
		cluster.MustKubectl(t, in.Expand(rig.YAML(withTTL(ttl))), "apply", "--namespace=orders", "--filename=-")
	}
	get := func(output string) string {
		return cluster.MustKubectl(t, "", "get", "--namespace=orders", "pulsarnamespaces.pulsync.io/m", "--output="+output)
	}
	announce := func(eventType string) {
		t.Helper()
		ce := sample(t, eventType, "ApiServerSource")
		must.NoError(t, ce.SetData(event.ApplicationJSON, json.RawMessage(get("json"))))
		in.publish(ce)
		in.wantAttempts("crchange 202")
	}

	declare("1m")
	announce(trigger.TypeResourceAdded)
	in.WantReply(ttlPath, "60")
	if ready := get(`jsonpath={.status.conditions[?(@.type=="Ready")].status}`); ready != "True" {
		t.Fatalf("Ready is %q", ready)
	}
	in.NewEvents()

	announce(trigger.TypeResourceUpdated)
	declare("2m")
	announce(trigger.TypeResourceUpdated)
	in.WantReply(ttlPath, "120")
	in.WantNewEvents(ttlSet, "run.finished team")

	in.ByHand("POST", ttlPath, "5")
	in.publish(sample(t, trigger.TypePing, "PingSource"))
	in.wantAttempts("sweep 202", "crchange 202")
	in.WantReply(ttlPath, "120")

	crchange := in.functions["crchange"]
	must.NoError(t, crchange.Stop())
	if runs := crchange.Runs(); len(runs) != 3 {
		t.Errorf("the runs are %+v, want one for each of the two changes, and the sweep", runs)
	}
}
