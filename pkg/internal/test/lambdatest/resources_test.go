package lambdatest

import (
	"fmt"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestACustomResourceIsAppliedAndGetsItsStatus(t *testing.T) {
	s := newStack(t)
	cluster := must.Value(kube.Start())(t)
	t.Cleanup(cluster.Stop)
	config := s.newSecret(fmt.Sprintf(
		"sources: [{name: team, kubernetes: {namespace: orders, kubeconfig: %q}, scope: {tenants: [%q]}}]",
		cluster.Grant(t, "orders"), s.Tenant))
	crchange := s.deploy("crchange", "PULSYNC_CONFIG_SECRET="+config, "PULSYNC_SECRETS="+s.pulsarSecret, "PULSYNC_CRCHANGE_QUEUE_URL="+s.queue)
	cluster.MustKubectl(t, s.Expand(rig.YAML(rig.Namespace("messageTTL: 1m"))), "apply", "--namespace=orders", "--filename=-")

	s.hint("team")
	s.feed(crchange, s.receive(s.queue), 0)

	s.wantWrites("PUT namespaces/$T/ns")
	s.WantReply(ttlPath, "60")
	ready := cluster.MustKubectl(t, "", "get", "--namespace=orders", "pulsarnamespaces.pulsync.io/m",
		`--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
	if ready != "True" {
		t.Errorf("Ready is %q, want True", ready)
	}
}
