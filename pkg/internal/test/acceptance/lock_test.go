package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestTwoAppliesAtOnceEndInOneState(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var versions []*rig.Source
	var applies sync.WaitGroup
	for version := range 2 {
		manifests := []rig.Manifest{rig.Namespace(fmt.Sprintf("retentionTime: %dd", version+1))}
		for i := range 5 {
			manifests = append(manifests, rig.Topic(fmt.Sprint("t", i), []string{"maxProducers: 1", "maxConsumers: 1"}[version]))
		}
		s, process := r.Source("s").Declare(manifests...), r.NewApp()
		versions = append(versions, s)
		applies.Go(func() {
			if outcome := process.Apply(context.Background(), s.Job); outcome.Failed() {
				t.Errorf("apply %d failed: %v %+v", version, outcome.Err, outcome.Counts())
			}
		})
	}
	applies.Wait()
	first, second := versions[0].Plan().Counts.Changes(), versions[1].Plan().Counts.Changes()
	if min(first, second) != 0 || max(first, second) != 11 {
		t.Fatalf("the versions have %d and %d changes left, want one applied whole and the other not at all", first, second)
	}
}

func TestABusyLockNamesItsHolder(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.Config.LockWait = 0
	waiter, process := r.Source("waiter").Declare(rig.Namespace("")), r.NewApp()
	refused := make(chan error, 1)
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/messageTTL", Times: 1, Before: func(proxy.Request) {
		refused <- process.Apply(context.Background(), waiter.Job).Err
	}})
	r.Source("holder").Declare(rig.Namespace("messageTTL: 1h")).Apply()
	if busy, ok := errors.AsType[*ledger.BusyError](<-refused); !ok || !strings.Contains(busy.Holder, "source=holder") {
		t.Fatalf("the second writer got %v, want a busy lock that names the holder", busy)
	}
}

// The test is not parallel, because OnOverlap waits until the whole process is idle.
func TestOneNamespaceIsWrittenSeriallyAndSeveralSideBySide(t *testing.T) {
	r := rig.New(t)
	var manifests []rig.Manifest
	var arrived sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		r.ByHand(http.MethodPut, "namespaces/$T/"+name, "")
		manifests = append(manifests, rig.Kind("PulsarNamespace", `name: "$T/`+name+`", retentionTime: 1d, messageTTL: 1h, deduplication: true`))
		arrived.Add(1)
		meet := sync.OnceFunc(func() { arrived.Done(); arrived.Wait() })
		r.Inject(proxy.Fault{
			Method: http.MethodPost, Path: "namespaces/$T/" + name,
			// Each namespace's first write waits for the other's, so a serial run would time out.
			Before:    func(proxy.Request) { meet() },
			OnOverlap: func(proxy.Request) { t.Errorf("concurrent writes to %s", name) },
		})
	}
	if writes := r.Source("s").Declare(manifests...).Apply().Writes(); len(writes) != 6 {
		t.Fatalf("writes = %v, want 6", writes)
	}
}

func TestAStoppedRunAnnouncesWhatItBegan(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", ""))
	ctx, stop := context.WithCancel(context.Background())
	r.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/ns$", Times: 1, Before: func(proxy.Request) { stop() }})
	if outcome := r.App.Apply(ctx, s.Job); !errors.Is(outcome.Err, context.Canceled) {
		t.Fatalf("error = %v, want the cancellation", outcome.Err)
	}
	r.WantNewEvents("resource.created $T/ns", "run.finished s")
	s.Push().Wrote("PUT " + topics + "a")
}

func TestAWriterThatLostTheLockStops(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	declare := func(hours int) *rig.Source {
		return r.Source("s").Declare(rig.Namespace(fmt.Sprintf("retentionTime: 1d, messageTTL: %dh", hours)))
	}
	first, second, successor := declare(1), declare(2), r.NewApp()
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/retention", Times: 1, Before: func(proxy.Request) {
		// An unload frees the lock, and the first writer takes it again unless the second is quicker.
		r.Config.LockWait = 0
		for range 50 {
			r.ByHand(http.MethodPut, "persistent/"+r.System()+"/ledger/unload", "")
			if !successor.Apply(context.Background(), second.Job).Failed() {
				return
			}
		}
		t.Error("the second writer never got the lock")
	}})
	first.TryPush().Fails("the lock was lost")
	r.WantReply(ns+"/messageTTL", "7200")
	second.Push().Wrote()
}
