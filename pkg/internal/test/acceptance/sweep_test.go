package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// whileLocked runs work while another source's apply holds the lock.
func whileLocked(t *testing.T, r *rig.Rig, work func()) {
	t.Helper()
	holding, release, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	name := fmt.Sprint("$T/holder", time.Now().UnixNano())
	r.Inject(proxy.Fault{Method: http.MethodPut, Path: name, Times: 1, Before: func(proxy.Request) {
		close(holding)
		<-release
	}})
	holder, process := r.Source("holder").Declare(rig.Kind("PulsarNamespace", `name: "`+name+`"`)), r.NewApp()
	var outcome *result.Job
	go func() {
		defer close(done)
		outcome = process.Apply(context.Background(), holder.Job)
	}()
	select {
	case <-holding:
	case <-done:
		t.Fatalf("the holder ended before its write: %v", outcome.Err)
	}
	defer func() {
		close(release)
		<-done
	}()
	work()
}

func TestASweepTakesTheLockOnlyForWhatDiffers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.LockWait = 0
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"), rig.Topic("a", "maxProducers: 1"), rig.Topic("b", "maxProducers: 1"))
	s.Push()
	whileLocked(t, r, func() {
		s.Sweep().Says("No changes.").Wrote()
		r.ByHand(http.MethodPost, topics+"a/maxProducers", "9")
		if _, _, err := s.Trigger(context.Background(), trigger.Hint{Trigger: trigger.Sweep}); !errors.Is(err, trigger.ErrBusy) || retry.IsPermanent(err) {
			t.Errorf("error = %v, want a busy lock", err)
		}
	})
	r.NewEvents()
	run := s.Sweep().Wrote("POST " + topics + "a/maxProducers")
	if reads := len(run.Managed.Under("/b/")); reads != 2 {
		t.Errorf("the topic that did not differ was read %d times, want 2", reads)
	}
	r.WantNewEvents("policy.drifted persistent://$T/ns/a maxProducers", "policy.set persistent://$T/ns/a maxProducers", "run.finished s")

	// A push whose trigger was lost, and changes to the policies of pulsync's own topics, are found too.
	r.ByHand(http.MethodDelete, "persistent/"+r.System()+"/ledger/messageTTL", "")
	s.Declare(rig.Namespace("messageTTL: 1h"), rig.Topic("a", "maxProducers: 1"), rig.Topic("b", "")).Sweep().Wrote("DELETE " + topics + "b/maxProducers")
	r.WantReply("persistent/"+r.System()+"/ledger/messageTTL", "0")
}

func TestDriftThatIsOnlyReported(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.LockWait = 0
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"), rig.Topic("a", "maxProducers: 1"))
	s.Job.Source.Drift = "report"
	s.Sweep()
	r.ByHand(http.MethodPost, ns+"/messageTTL", "60")
	r.ByHand(http.MethodDelete, topics+"a", "")
	r.NewEvents()
	if run := s.Sweep().Wrote().Says("1m → 1h (drift) (not applied: this source only reports drift)"); !run.Succeeded {
		t.Fatalf("reported drift is a failure:\n%s", run)
	}
	r.WantNewEvents("policy.drifted $T/ns messageTTL", "resource.drifted persistent://$T/ns/a", "run.finished s")
	whileLocked(t, r, func() { s.Sweep().Says("2 drifted").Omits("lock") })
	r.NewEvents()

	s.Declare(rig.Namespace("messageTTL: 1h, deduplication: true"), rig.Topic("a", "maxProducers: 1")).Sweep().Wrote("POST " + ns + "/deduplication")
	r.WantNewEvents("policy.set $T/ns deduplication", "run.finished s")
	r.ByHand(http.MethodPost, ns+"/messageTTL", "120")
	s.Sweep().Wrote()
	r.WantNewEvents("policy.drifted $T/ns messageTTL", "run.finished s")
	s.Apply().Says("1 created, 2 set")
}

func TestARunStopsBeforeItsDeadlineAndQueuesTheRest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(anchor, rig.Topic("old", cleanUp), rig.Namespace(""))
	s.Push()
	s.Declare(append(manyTopics(100, ""), anchor)...)
	r.NewEvents()
	runs, writes := 0, 0
	for queue := []trigger.Hint{{Trigger: trigger.Push}}; len(queue) > 0; runs++ {
		// Each run's time is up at its twentieth creation.
		timeUp := make(chan struct{})
		remove := r.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/ns/t", Skip: 19, Times: 1, Before: func(proxy.Request) { close(timeUp) }})
		ctx := deadline.WithManual(t.Context(), deadline.Manual{StopWriting: timeUp})
		run, rest, err := s.Trigger(ctx, queue[0])
		remove()
		if err != nil || runs > 20 {
			t.Fatalf("run %d: %v\n%s", runs, err, run)
		}
		queue, writes = rest, writes+len(run.Writes())
	}
	if runs < 2 || writes != 101 {
		t.Fatalf("%d runs sent %d writes, want several runs and 101 writes", runs, writes)
	}
	s.Plan().Says("No changes.")
	if news := r.NewEvents(); len(news) != 201+runs {
		t.Fatalf("%d events, want one for each change and run", len(news))
	}
}
