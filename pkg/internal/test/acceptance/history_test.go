package acceptance

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/maintain"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestAFailureIsToldOnceAndSoIsItsCure(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{TenantAdmin: true})
	good := rig.Namespace("messageTTL: 1h")
	s := r.Source("s").Declare(good, rig.Topic("a", cleanUp))
	s.Push()
	seen := len(r.Events())
	// wantSummaries also sweeps, which must add nothing.
	wantSummaries := func(when string, want ...string) {
		t.Helper()
		s.TryPush()
		s.Sweep()
		var got []string
		events := r.Events()
		for _, event := range events[seen:] {
			switch run := event.Run; {
			case event.Type != outcome.RunFinished:
			case run.Recovered:
				got = append(got, "recovered")
			case run.AwaitsApproval != nil && run.AwaitsApproval.Plan != "":
				got = append(got, "approval")
			case run.Succeeded:
				got = append(got, "succeeded")
			default:
				got = append(got, "failed")
			}
		}
		if seen = len(events); !slices.Equal(got, want) {
			t.Fatalf("%s: got the summaries %q, want %q", when, got, want)
		}
	}

	remove := r.Inject(proxy.Fault{Method: http.MethodPost, Path: "/ns/messageTTL$", Status: http.StatusPreconditionFailed, Body: `{"reason": "no"}`})
	s.Declare(rig.Namespace("messageTTL: 2h"), rig.Topic("a", cleanUp))
	wantSummaries("a refused write", "failed")
	suspend(r, state.Suspension{Source: "s"})
	wantSummaries("a suspension is no cure", "succeeded")
	must.Value(maintain.Resume(t.Context(), secondClient(r), state.Suspension{Source: "s"}, must.HangTimeout))(t)
	remove()
	s.Declare(good, rig.Topic("a", cleanUp))
	wantSummaries("a revert that writes nothing", "recovered")

	r.App.Config.DeletionBudget = 0
	s.Declare(good)
	wantSummaries("a deletion over the budget", "approval")
	s.Declare(good, rig.Topic("a", cleanUp))
	wantSummaries("its revert", "recovered")

	for _, event := range r.Events() {
		if got := report.OriginOf(event).Cluster; got != r.Broker.Cluster {
			t.Errorf("%s names the cluster %q", event.Type, got)
		}
	}
}

func TestASweepAnnouncesASuspensionWhoseCommandWasKilled(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", ""))
	s.Push()
	s.Sweep()
	r.NewEvents()
	lock := must.Value(secondClient(r).Lock(t.Context(), "", "killed", must.HangTimeout, func() {}))(t)
	decision := state.SuspensionDecision{Run: state.Run{ID: "killed", Author: "ann", Trigger: "cli", Time: time.Now()}, Reason: "incident"}
	must.NoError(t, lock.AppendLater(lock.Contents.Decide(state.Suspension{Source: "other", Reason: "incident"}, decision)))
	must.NoError(t, lock.Flush(t.Context()))
	lock.Release()
	s.Sweep()
	r.WantNewEvents("suspension.started other")
	s.TryApply()
	r.WantNewEvents()
}
