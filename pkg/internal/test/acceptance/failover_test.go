package acceptance

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// waitingRig has the namespace $T/ns, and waits for failovers.
func waitingRig(t *testing.T) *rig.Rig {
	r := withNamespace(t, rig.Options{})
	r.Config.FailoverWait = must.HangTimeout
	return r
}

func throughBinaryProxy(r *rig.Rig) *proxy.Binary {
	binary := must.Value(proxy.StartBinary(r.Broker.BrokerURL))(r.T)
	r.T.Cleanup(binary.Close)
	r.Config.Connections[0].BrokerURL = binary.URL()
	return binary
}

func cutOffDuringWrite(r *rig.Rig, beforeUnload, meanwhile func()) {
	cutOff(r, throughBinaryProxy(r), "$T/ns", beforeUnload, meanwhile)
}

// cutOff unloads the ledger during the run's write of a namespace's TTL, and keeps the run from the lock until meanwhile has returned.
func cutOff(r *rig.Rig, binary *proxy.Binary, namespace string, beforeUnload, meanwhile func()) {
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: namespace + "/messageTTL", Times: 1, Forward: true, Before: func(proxy.Request) {
		returned := make(chan struct{})
		defer close(returned)
		binary.SetHooks(proxy.Hooks{BeforeProducer: func(command proxy.Command) bool {
			if strings.HasSuffix(command.Topic, "/ledger") {
				<-returned
			}
			return false
		}})
		beforeUnload()
		r.ByHand(http.MethodPut, "persistent/"+r.System()+"/ledger/unload", "")
		meanwhile()
	}})
}

func otherNamespace(r *rig.Rig, source string) *rig.Source {
	return r.Source(source).Declare(rig.Kind("PulsarNamespace", `name: "$T/other"`))
}

func TestAHolderTakesTheLockBackIfNobodyHasWritten(t *testing.T) {
	r := waitingRig(t)
	// The broker refuses the holder's own producer for good once another has had the topic.
	cutOffDuringWrite(r, func() {}, func() { r.HoldLock().Close() })
	r.Source("s").Declare(rig.Namespace("messageTTL: 1h")).Apply().Wrote("POST " + ns + "/messageTTL").Omits("started again")
	r.WantNewEvents("resource.adopted $T/ns", "policy.set $T/ns messageTTL", "run.finished s")
}

func TestAHolderStartsAgainAfterAnotherSourceButNotAfterItsOwn(t *testing.T) {
	for _, overtaker := range []string{"another", "s"} {
		t.Run(overtaker, func(t *testing.T) {
			r := waitingRig(t)
			second := otherNamespace(r.SecondProcess(t), overtaker)
			cutOffDuringWrite(r, func() {}, func() {
				if run := second.TryApply(); !run.Succeeded {
					t.Error(run)
				}
			})
			run := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"), rig.Topic("a", "")).TryApply()
			if overtaker == "s" {
				run.Fails("the lock was lost", "another run has taken it (source=s ")
				r.WantNotFound(topics + "a/partitions")
				return
			}
			run.Succeeds().Says("started again")
			r.WantNewEvents("resource.created $T/other", "run.finished another",
				"resource.adopted $T/ns", "policy.set $T/ns messageTTL", "resource.created persistent://$T/ns/a", "run.finished s")
		})
	}
}

func TestAWaiterGivesAnUnfinishedHolderTheLockBack(t *testing.T) {
	r := waitingRig(t)
	second := r.SecondProcess(t)
	binary, waiter := throughBinaryProxy(second), otherNamespace(second, "another")
	var sent proxy.Commands
	count := func(kind proxy.CommandType) int {
		sent = append(sent, binary.Take().Under("/ledger")...)
		return len(sent.Of(kind))
	}
	var waiting sync.WaitGroup
	cutOffDuringWrite(r, func() {
		waiting.Go(func() {
			if run := waiter.TryApply(); !run.Succeeded {
				t.Error(run)
			}
		})
		must.Eventually(t, "the waiter to be refused", func() bool { return count(proxy.Producer) > 1 })
	}, func() {
		must.Eventually(t, "the waiter to release the lock", func() bool { return count(proxy.CloseProducer) > 0 })
	})
	run := r.Source("s").Declare(rig.Namespace("messageTTL: 1h")).TryApply()
	waiting.Wait()
	run.Succeeds()
	released := slices.IndexFunc(sent, func(c proxy.Command) bool { return c.Type == proxy.CloseProducer })
	if len(sent[:released].Of(proxy.Send)) > 0 {
		t.Errorf("the waiter wrote before it released the lock: %v", sent)
	}
}

func TestADeletionThatHasWaitedLooksAtTheBacklogAgain(t *testing.T) {
	r := waitingRig(t)
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", "lifecyclePolicy: CleanUpAfterDeletion"))
	s.Push()
	r.ByHand(http.MethodPut, topics+"a/subscription/slow", "")
	publish := sync.OnceFunc(func() {
		producer := r.Producer("$T/ns/a")
		defer producer.Close()
		if _, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("late")}); err != nil {
			t.Error(err)
		}
	})
	r.Inject(proxy.Fault{Method: http.MethodDelete, Path: "$T/ns/a$", Status: http.StatusServiceUnavailable, Before: func(proxy.Request) { publish() }})
	s.Declare(rig.Namespace("")).TryPush().Fails(`subscription "slow" has unread messages`)
}

func TestAHostsDeadlineEndsTheWaitAndWhatWasDoneIsAnnounced(t *testing.T) {
	r := waitingRig(t)
	timeUp := make(chan struct{})
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/a/maxProducers", Skip: 6, Times: 1, Status: http.StatusServiceUnavailable, Before: func(proxy.Request) { close(timeUp) }})
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/a/maxProducers", Status: http.StatusServiceUnavailable})
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"), rig.Topic("a", "maxProducers: 1"))
	run, _, _ := s.Trigger(deadline.WithManual(context.Background(), deadline.Manual{StopWriting: timeUp}), trigger.Hint{Trigger: trigger.Push})
	run.Fails("error: the cluster keeps failing")
	r.WantNewEvents("resource.adopted $T/ns", "policy.set $T/ns messageTTL", "resource.created persistent://$T/ns/a", "policy.failed persistent://$T/ns/a maxProducers", "run.finished s")
}

func TestTheClustersRecordGivesTheBinaryAddressOnlyIfItLeadsToThatCluster(t *testing.T) {
	for name, isSameCluster := range map[string]bool{"the same cluster": true, "another cluster": false} {
		t.Run(name, func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			closed := must.Value(proxy.StartBinary(r.Broker.BrokerURL))(t)
			closed.Close()
			recorded := throughBinaryProxy(r)
			r.Config.Connections[0].BrokerURL = ""
			r.Inject(proxy.Fault{Path: "^/lookup/", Body: `{"brokerUrl": "` + closed.URL() + `"}`})
			r.Inject(proxy.Fault{Path: "/clusters/" + r.Broker.Cluster + "$", Body: `{"brokerServiceUrl": "` + recorded.URL() + `"}`})
			s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"))
			if isSameCluster {
				s.Apply()
				return
			}
			// The admin API does not show a reader that is connected to another cluster.
			r.Inject(proxy.Fault{Path: "/subscriptions$", Body: "[]"})
			s.TryApply().Fails("the address of the binary port is missing", "set PULSYNC_BROKER_URL").Wrote()
			if producers := recorded.Take().Of(proxy.Producer); len(producers) > 0 {
				t.Errorf("the other cluster got %v", producers)
			}
		})
	}
}
