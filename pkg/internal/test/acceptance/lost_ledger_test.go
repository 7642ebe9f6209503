package acceptance

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/maintain"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

const ledgerWasLost = "the ledger was lost"

func ownTopic(r *rig.Rig, name string) string { return "persistent/" + r.System() + "/" + name }

func deleteOwnTopic(r *rig.Rig, name string) {
	r.ByHand(http.MethodDelete, ownTopic(r, name)+"?force=true", "")
}

// closeSegment makes the broker start another storage segment. A truncation spares the one that is open.
func closeSegment(r *rig.Rig, name string) {
	r.ByHand(http.MethodPut, ownTopic(r, name)+"/unload", "")
	r.ByHand(http.MethodGet, ownTopic(r, name)+"/stats", "")
}

func truncateOwnTopic(r *rig.Rig, name string) {
	closeSegment(r, name)
	r.ByHand(http.MethodDelete, ownTopic(r, name)+"/truncate", "")
}

func compactLedger(r *rig.Rig) { r.Compact(ownTopic(r, "ledger")) }

func recoverLedger(r *rig.Rig) {
	r.T.Helper()
	must.Value(maintain.Recover(context.Background(), secondClient(r), "ann", must.HangTimeout))(r.T)
}

func TestNoLossOfTheLedgerEndsASuspension(t *testing.T) {
	t.Parallel()
	deleteLedger := func(r *rig.Rig) { deleteOwnTopic(r, "ledger") }
	deleteBoth := func(r *rig.Rig) { deleteLedger(r); deleteOwnTopic(r, "outcomes") }
	truncate := func(r *rig.Rig) { truncateOwnTopic(r, "ledger") }
	for name, test := range map[string]struct {
		// before runs before the suspension, and lose after it.
		before, lose func(*rig.Rig)
		// warm means that the process has read the ledger before the loss.
		warm bool
	}{
		"deleted":                         {lose: deleteLedger},
		"deleted under a warm process":    {lose: deleteLedger, warm: true},
		"created again by a client":       {lose: func(r *rig.Rig) { deleteLedger(r); r.Producer(r.System() + "/ledger").Close() }},
		"deleted once the events expired": {lose: func(r *rig.Rig) { deleteLedger(r); truncateOwnTopic(r, "outcomes") }},
		"deleted with the outcomes":       {lose: deleteBoth, warm: true},
		"truncated":                       {lose: truncate},
		"truncated after a compaction":    {before: compactLedger, lose: truncate},
		"truncated under a warm process":  {before: compactLedger, lose: truncate, warm: true},
		"truncated up to its last run": {lose: func(r *rig.Rig) {
			closeSegment(r, "ledger")
			r.Source("other").Declare(rig.Kind("PulsarNamespace", `name: "$T/other"`)).Push()
			r.ByHand(http.MethodDelete, ownTopic(r, "ledger")+"/truncate", "")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.Source("s").Declare(rig.Namespace("maxProducersPerTopic: 1"))
			s.Push()
			if test.before != nil {
				test.before(r)
			}
			suspend(r, state.Suspension{Resource: "$T/ns"})
			r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "50")
			test.lose(r)
			if !test.warm {
				r.App = r.NewApp()
				wantStatus(r, "failing: "+ledgerWasLost)
			}

			s.Sweep().Wrote().Says(ledgerWasLost, "pulsync state recover")
			wantStatus(r, "failing: "+ledgerWasLost, "source s: failing")
			if !slices.ContainsFunc(r.Events(), func(event outcome.Event) bool {
				return event.Run != nil && strings.Contains(strings.Join(event.Run.Warnings, ""), ledgerWasLost)
			}) {
				t.Error("no event tells of the loss")
			}
			recoverLedger(r)
			r.App = r.NewApp()
			s.Sweep().Omits(ledgerWasLost).Wrote("POST " + ns + "/maxProducersPerTopic")
		})
	}
}

func TestRecoveringFromALostLedger(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.ByHand(http.MethodPut, topics+"theirs", "")
	kept := []rig.Manifest{rig.Namespace("maxProducersPerTopic: 1")}
	s := r.Source("s").Declare(append(kept, rig.Topic("ours", cleanUp), rig.Topic("theirs", cleanUp))...)
	s.Push()
	r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "50")
	deleteOwnTopic(r, "ledger")
	r.App = r.NewApp()

	// The suspension is put back before any run has claimed the namespace again.
	suspend(r, state.Suspension{Resource: "$T/ns", Source: "s"})
	r.NewEvents()
	s.Sweep().Wrote()
	r.WantNewEvents("resource.adopted persistent://$T/ns/ours", "resource.adopted persistent://$T/ns/theirs", "run.finished s")
	s.Sweep().Wrote()
	r.WantNewEvents()
	other := r.Source("other").Declare(rig.Topic("new", ""))
	other.TryPush().Fails("needs approval", ledgerWasLost).Wrote()
	other.Approve().TryApply().Succeeds().Wrote("PUT " + topics + "new")

	recoverLedger(r)
	s.Sweep().Wrote().Omits(ledgerWasLost)
	wantStatus(r, "source s: healthy")
	s.Job.Request.DespiteSuspension = true
	s.Declare(kept...).Apply().Says("theirs (release: this source neither created nor adopted it)")
	r.WantNotFound(topics + "ours/stats")
}

func TestAWarmProcessPutsBackTheSuspensionsThatItKnew(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(""))
	s.Push()
	suspend(r, state.Suspension{Resource: "$T/ns"})
	s.Sweep()
	deleteOwnTopic(r, "ledger")
	deleteOwnTopic(r, "outcomes")

	// A new process cannot know, and starts another ledger.
	warm := r.App
	r.App = r.NewApp()
	s.Push().Omits(ledgerWasLost)
	r.App = warm
	s.Sweep().Says(ledgerWasLost)
	wantStatus(r, ledgerWasLost, "$T/ns suspended: incident")
}

func TestAWarmProcessRebuildsAnEmptyCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(""))
	s.Push()
	r.ByHand(http.MethodDelete, ns, "")
	deleteOwnTopic(r, "ledger")
	deleteOwnTopic(r, "outcomes")
	s.Sweep().Succeeds().Wrote("PUT " + ns)
	s.Sweep().Omits(ledgerWasLost)
}

func TestTopicsThatNoRunHasUsedAreNoLostLedger(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(""))
	r.Inject(proxy.Fault{Method: http.MethodPut, Path: "/system/outcomes$", Times: 1, Forward: true, Status: http.StatusPreconditionFailed})
	s.TryApply().Fails("create topic")
	s.Plan().Omits(ledgerWasLost)
	s.Apply().Wrote("PUT " + ns).Omits(ledgerWasLost)
}

func TestALedgerThatCannotBeReadStopsEveryWrite(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace("maxProducersPerTopic: 1"))
	s.Push()
	suspend(r, state.Suspension{Resource: "$T/ns"})
	r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "50")

	// These replies hide the ledger from the listing of the system namespace.
	for _, fault := range []proxy.Fault{
		{Body: "[]"}, {Status: http.StatusNotFound, Body: `{"reason":"Namespace does not exist"}`}, {Status: http.StatusNotFound}, {Status: http.StatusForbidden},
	} {
		fault.Method, fault.Path = http.MethodGet, "/persistent/"+r.System()+"$"
		heal := r.Inject(fault)
		r.App = r.NewApp()
		s.Sweep().Wrote()
		heal()
	}
	s.Sweep().Wrote().Omits(ledgerWasLost).Says("suspended: incident")

	producer := r.Producer(r.System() + "/ledger")
	if _, err := producer.Send(context.Background(), &pulsar.ProducerMessage{Key: state.Suspension{Resource: r.Expand("$T/ns")}.Entry().Key, Payload: []byte("{")}); err != nil {
		t.Fatal(err)
	}
	producer.Close()
	s.Sweep().Fails("is not a pulsync record").Wrote()
}
