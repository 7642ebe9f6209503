//go:build soak && unix

package crashtest

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// A holder frozen at an admin write keeps its connection, and the broker frees the lock after a minute of silence.
// A holder frozen at a send loses the connection too, and resumes with stale records or events still to deliver.
func TestAFrozenHolderUndoesNothingOfItsSuccessor(t *testing.T) {
	t.Parallel()
	var trials sync.WaitGroup
	for _, p := range []point{
		{channel: adminWrite, method: http.MethodPost, path: "$T/ns/new/maxProducers"},
		{channel: adminWrite, method: http.MethodPost, path: "$T/ns/new/maxProducers", after: true},
		{channel: ledgerSend, skip: 1},
		{channel: eventSend},
	} {
		trials.Go(func() { t.Run(p.String(), func(t *testing.T) { freezeAt(t, p) }) })
	}
	trials.Wait()
}

func freezeAt(t *testing.T, p point) {
	r := rig.New(t)
	r.Config.LockWait = must.HangTimeout
	source, events := everyAction.begin(r)
	frozen := make(chan error, 1)
	holder := p.applyAndDisturb(r, source, func(holder *process.Process) { frozen <- holder.Signal(syscall.SIGSTOP) })
	must.Eventually(t, "the run to reach the point", func() bool { return len(frozen) > 0 })
	must.NoError(t, <-frozen)

	source.Declare(withoutPolicies...).Push()
	records := len(r.Messages(r.System() + "/ledger"))
	r.Proxy.Take()
	if err := holder.Signal(syscall.SIGCONT); err != nil {
		t.Fatalf("thaw: %v (%v):\n%s", err, holder.Stop(), holder.Output())
	}
	if code := exitCode(t, holder); code != 1 || !slices.ContainsFunc([]string{"the lock was lost", "publish outcomes"}, func(cause string) bool {
		return strings.Contains(holder.Output(), cause)
	}) {
		t.Fatalf("the thawed run ended with %d, want 1 and the cause:\n%s", code, holder.Output())
	}
	if writes := r.Proxy.Take().Writes(); len(writes) > 0 {
		t.Fatalf("the thawed run sent %v", writes.Strings())
	}
	if now := len(r.Messages(r.System() + "/ledger")); now != records {
		t.Fatalf("the thawed run added %d records to the ledger", now-records)
	}
	everyAction.wantWithdrawal(r, source, events)
}
