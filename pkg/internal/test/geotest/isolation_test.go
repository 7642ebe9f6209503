package geotest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestIsolationExample(t *testing.T) {
	// This test needs its own broker, because it moves the only bookie into a group that other namespaces cannot use.
	r := rig.With(t, rig.Options{Broker: testbed.Start(t)})
	var all struct {
		Bookies []struct {
			ID string `json:"bookieId"`
		} `json:"bookies"`
	}
	must.NoError(t, json.Unmarshal([]byte(r.ByHand("GET", "bookies/all", "")), &all))
	r.ByHand("POST", "bookies/racks-info/"+all.Bookies[0].ID+"?group=payments", `{"rack":"/rack-1"}`)

	s := r.Source("s")
	must.NoError(t, os.CopyFS(s.Dir, os.DirFS(must.RepoPath("examples/isolation"))))
	// The only broker has none of the example's host names, so it must not take the namespace.
	s.TryApply().Fails("Failed to find ownership").Wrote(
		"POST clusters/standalone/namespaceIsolationPolicies/payments",
		"PUT tenants/bank",
		"PUT namespaces/bank/payments",
		"POST namespaces/bank/payments/persistence/bookieAffinity",
		"PUT persistent/bank/payments/transfers",
	)

	policy, err := os.ReadFile(filepath.Join(s.Dir, "brokers.yaml"))
	must.NoError(t, err)
	s.File("brokers.yaml", strings.Replace(string(policy), "secondary: [", `secondary: ['127\.0\.0\.1', `, 1))
	s.Apply().Wrote("POST clusters/standalone/namespaceIsolationPolicies/payments", "PUT persistent/bank/payments/transfers")
	s.Apply().Wrote()
	r.WantReply("namespaces/bank/payments/persistence/bookieAffinity", `{"bookkeeperAffinityGroupPrimary":"payments","bookkeeperAffinityGroupSecondary":"payments-spare"}`)
	wantDelivery(t, "bank/payments/transfers", r, r)
}
