package geotest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestIsolationExample(t *testing.T) {
	// The broker's own bookie joins a group, which would take it from every other test.
	r := rig.With(t, rig.Options{Broker: testbed.Start(t)})
	var all struct {
		Bookies []struct {
			ID string `json:"bookieId"`
		} `json:"bookies"`
	}
	must(t, json.Unmarshal([]byte(r.Hand("GET", "bookies/all", "")), &all))
	r.Hand("POST", "bookies/racks-info/"+all.Bookies[0].ID+"?group=payments", `{"rack":"/rack-1"}`)

	s := r.Source("s")
	must(t, os.CopyFS(s.Dir, os.DirFS("../../../../examples/isolation")))
	// The only broker has none of the example's host names, so it must not take the namespace.
	s.Try().Fails("Failed to find ownership").Wrote(
		"POST clusters/standalone/namespaceIsolationPolicies/payments",
		"PUT tenants/bank",
		"PUT namespaces/bank/payments",
		"POST namespaces/bank/payments/persistence/bookieAffinity",
		"PUT persistent/bank/payments/transfers",
	)

	policy, err := os.ReadFile(filepath.Join(s.Dir, "brokers.yaml"))
	must(t, err)
	s.File("brokers.yaml", strings.Replace(string(policy), "secondary: [", `secondary: ['127\.0\.0\.1', `, 1))
	s.Apply().Wrote("POST clusters/standalone/namespaceIsolationPolicies/payments", "PUT persistent/bank/payments/transfers")
	s.Apply().Wrote()
	r.Holds("namespaces/bank/payments/persistence/bookieAffinity", `{"bookkeeperAffinityGroupPrimary":"payments","bookkeeperAffinityGroupSecondary":"payments-spare"}`)
	wantDelivery(t, "bank/payments/transfers", r, r)
}
