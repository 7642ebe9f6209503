//go:build soak

package clustertest

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/cluster"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestEveryRouteRidesOutEveryEndOfABroker(t *testing.T) {
	for _, route := range []testbed.Route{testbed.ViaBroker, testbed.ViaProxy, testbed.ViaBalancer} {
		for name, end := range map[string]func(*cluster.Server) error{
			"kill": (*cluster.Server).Kill, "stop": (*cluster.Server).Terminate, "pause": (*cluster.Server).Pause,
		} {
			t.Run(string(route)+"-"+name, func(t *testing.T) {
				r, owner := onOneBroker(t, route)
				t.Cleanup(func() { must.NoError(t, owner.Kill()) })
				wantRiddenOut(t, r, func() error {
					// The test's balancer has no health check, so a paused broker is ended as a liveness probe would end it.
					probe := time.AfterFunc(45*time.Second, func() { _ = owner.Kill() })
					t.Cleanup(func() { probe.Stop() })
					return end(owner)
				})
			})
		}
	}
}

// Another broker answers the look-up, and names the paused one, which takes connections and never answers.
func TestANewProcessWaitsForAPausedBrokerWhoseAddressItHasLookedUp(t *testing.T) {
	r, owner := onOneBroker(t, testbed.ViaBroker)
	t.Cleanup(func() { must.NoError(t, owner.Kill()) })
	r.Config.Connections[0].BrokerURL = ""
	log := restartWaiting(r)
	r.Inject(proxy.Fault{Method: http.MethodGet, Path: "/lookup/.*/ledger", Times: 1, Forward: true, Before: func(proxy.Request) {
		if err := owner.Pause(); err != nil {
			t.Error(err)
		}
	}})
	r.Source("s").Declare(limitedTopics(1)[:failoverTopics/2]...).Plan().Succeeds().Says("No changes.")
	if !strings.Contains(log.String(), "waiting, because") {
		t.Error("the plan did not say that it waits")
	}
}

func TestRunsRideOutARollingRestart(t *testing.T) {
	r, _ := onOneBroker(t, testbed.ViaBalancer)
	restarted := make(chan error, 1)
	go func() {
		var err error
		for _, broker := range shared.Brokers {
			err = errors.Join(err, broker.Stop(), broker.Start())
		}
		restarted <- err
	}()
	defer func() { must.NoError(t, <-restarted) }()
	var writers sync.WaitGroup
	defer writers.Wait()
	second := r.SecondProcess(t)
	restartWaiting(second)
	for source, declare := range map[*rig.Source]func(int) []rig.Manifest{
		r.Source("s"): limitedTopics,
		second.Source("other"): func(limit int) []rig.Manifest {
			return []rig.Manifest{rig.Kind("PulsarNamespace", `name: "$T/other", messageTTL: `+time.Duration(limit*int(time.Hour)).String())}
		},
	} {
		writers.Go(func() {
			for limit := 2; len(restarted) == 0; limit++ {
				if run := source.Declare(declare(limit)...).TryApply(); !run.Succeeded {
					t.Errorf("run %d failed:\n%s", limit, run)
				}
			}
		})
	}
}

func TestAFirstRunSaysThatItWaitsForTheMetadataStoreAndEnds(t *testing.T) {
	shared.RestoreAfter(t)
	r := shared.Rig(t, testbed.ViaBalancer)
	r.Config.FailoverWait = 90 * time.Second
	log := restartWaiting(r)
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: r.System() + "/ledger/", Times: 1, Before: func(proxy.Request) {
		if err := shared.ZooKeeper.Kill(); err != nil {
			t.Error(err)
		}
	}})
	source, done := r.Source("s").Declare(rig.Namespace("messageTTL: 1h")), make(chan *rig.Run, 1)
	go func() { done <- source.TryApply() }()
	must.Eventually(t, "the run to say what it waits for", func() bool { return strings.Contains(log.String(), "metadata store") })
	// The outage lasts longer than an admin request may, and than a session.
	time.Sleep(30 * time.Second)
	must.NoError(t, shared.ZooKeeper.Start())
	run := <-done
	t.Log(run)
	shared.Restore(t)
	if !run.Succeeded {
		run.Says("keeps failing or does not answer")
	}
	source.Apply()
}

func TestAFirstRunSaysThatItWaitsForBookiesAndThenGoesOn(t *testing.T) {
	shared.RestoreAfter(t)
	r := shared.Rig(t, testbed.ViaBroker)
	log := restartWaiting(r)
	must.NoError(t, shared.Bookies[0].Stop())
	source, done := r.Source("s").Declare(rig.Namespace("messageTTL: 1h")), make(chan *rig.Run, 1)
	go func() { done <- source.TryApply() }()
	must.Eventually(t, "the run to say what it waits for", func() bool { return strings.Contains(log.String(), "bookies") })
	shared.Restore(t)
	(<-done).Succeeds()
}

func TestAfterItsLimitARunNamesTheKilledBrokerOnce(t *testing.T) {
	for _, route := range []testbed.Route{testbed.ViaBroker, testbed.ViaProxy} {
		t.Run(string(route), func(t *testing.T) {
			r, owner := onOneBroker(t, route)
			shared.PlaceNamespace(t, r.System(), shared.Brokers[0])
			// The limit and the quick attempts after it must end before ZooKeeper's session does.
			r.Config.FailoverWait = time.Second
			restartWaiting(r)
			r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/messageTTL", Times: 1, Before: func(proxy.Request) {
				if err := owner.Kill(); err != nil {
					t.Error(err)
				}
			}})
			run := r.Source("s").Declare(append(limitedTopics(2)[1:failoverTopics/2], rig.Namespace("messageTTL: 1000d"))...).TryPush()
			t.Log(run)
			wantOnce(t, owner.ID(), run.Fails("+ messageTTL", "is down").Omits("PULSYNC_").String())
		})
	}
}

func TestThroughTheProxyAloneAKilledBrokerIsRiddenOutFromOutside(t *testing.T) {
	r, owner := onOneBroker(t, testbed.ViaProxy)
	shared.Outside(t, testbed.ViaProxy, cluster.Unresolvable).Connect(r)
	log := restartWaiting(r)
	must.NoError(t, owner.Kill())
	r.Source("s").Declare(limitedTopics(2)...).Apply()
	if strings.Contains(log.String(), "resolve") {
		t.Errorf("a name is blamed that is never used:\n%s", log)
	}
}
