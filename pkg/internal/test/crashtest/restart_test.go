//go:build soak

package crashtest

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// The run that loses its broker may finish or fail. Either way the next one has all that it needs.
func TestABrokerThatRestartsInMidRunLosesNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	broker, restart := testbed.StartRestartable(t)
	for _, p := range []point{
		{channel: adminWrite, method: http.MethodPost, path: "$T/ns/new/maxProducers", after: true},
		{channel: eventSend, skip: 1, after: true},
		{channel: ledgerSend, skip: 1, after: true},
	} {
		t.Run(p.String(), func(t *testing.T) {
			r := rig.With(t, rig.Options{Broker: broker})
			source, events := everyAction.begin(r)
			restarted := make(chan error, 1)
			run := p.applyAndDisturb(r, source, func(*process.Process) { restarted <- restart() })
			must.Eventually(t, "the restart", func() bool { return len(restarted) > 0 })
			must.NoError(t, <-restarted)
			if code := exitCode(t, run); code != 0 && code != 1 {
				t.Fatalf("the run ended with %d:\n%s", code, run.Output())
			}
			// The broker answers before it has recovered its topics, which on a busy machine takes longer than one run waits.
			for _, topic := range []string{ledgerPath(r), outcomesPath(r)} {
				must.Eventually(t, topic, func() bool {
					status, _ := broker.Call(t, http.MethodGet, "/admin/v2/"+topic+"/stats", "")
					return status == http.StatusOK
				})
			}
			everyAction.wantRecovery(r, source, events)
		})
	}
}
