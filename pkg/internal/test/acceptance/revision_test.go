package acceptance

import (
	"context"
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestOnlyARunOnAllOfACommitRecordsItAsApplied(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	repo.commit(files{"main.yaml": {rig.Topic("a", ""), rig.Topic("b", "")}})
	s := repo.served("s", "")
	applied := s.Push().Revision
	wantApplied := func() {
		t.Helper()
		if got := r.Ledger().Sources["s"].Revision; got != applied {
			t.Fatalf("the applied revision is %s, want %s", got, applied)
		}
	}
	repo.commit(files{"main.yaml": {rig.Topic("a", "maxProducers: 1"), rig.Topic("b", "maxProducers: 1")}})
	b := resource.ID{Kind: resource.Topic, Name: r.Expand("persistent://$T/ns/b")}

	narrowed := *s
	narrowed.Job.Request.Narrowed, narrowed.Job.Request.Selects = true, func(subject resource.Subject) bool { return subject.ID == b }
	narrowed.TryApply().Succeeds().Wrote("POST " + topics + "b/maxProducers")
	wantApplied()

	continued, _, _ := s.Trigger(context.Background(), trigger.Hint{Trigger: trigger.Push, From: &b})
	if wantApplied(); continued.Outcome.Runs[0].NothingDeferred() {
		t.Fatal("a continued run that skipped a change counts as whole")
	}
	applied = s.Push().Revision
	wantApplied()
}

func TestACancelledSweepCountsNoPlannedWrite(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace("maxProducersPerTopic: 1"))
	s.Push()
	r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "50")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.Job.Request.Guard = func(*plan.Resource) { cancel() }
	if run, _, err := s.Trigger(ctx, trigger.Hint{Trigger: trigger.Sweep}); err == nil || run.Wrote().Counts.Changes() > 0 {
		t.Fatalf("got %v:\n%s", err, run)
	}
}
