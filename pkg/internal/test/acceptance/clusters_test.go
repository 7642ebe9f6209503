package acceptance

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// withSecondCluster adds the connection "west", which has a ledger and a proxy of its own, and declares $T/west on it.
func withSecondCluster(t *testing.T) (r, west *rig.Rig, onWest rig.Manifest) {
	r = withNamespace(t, rig.Options{})
	west = r.SecondProcess(t)
	connection := west.Config.Connections[0]
	connection.Name, connection.SystemNamespace = "west", r.System()+"-west"
	r.Config.Connections = append(r.Config.Connections, connection)
	return r, west, rig.Kind("PulsarNamespace", `name: "$T/west", connectionRef: {name: west}`).Named("west")
}

func push(s *rig.Source) (*rig.Run, error) {
	run, _, err := s.Trigger(context.Background(), trigger.Hint{Trigger: trigger.Push})
	return run, err
}

func TestOneClustersRefusalCancelsNoOthersRetry(t *testing.T) {
	r, west, onWest := withSecondCluster(t)
	s := r.Source("s").Declare(rig.Namespace(""), onWest)
	r.Inject(proxy.Fault{Status: http.StatusUnauthorized})
	heal := west.Inject(proxy.Fault{Status: http.StatusServiceUnavailable})
	if _, err := push(s); err == nil || retry.IsPermanent(err) {
		t.Fatalf("got %v, want an error that is retried", err)
	}
	heal()
	if _, err := push(s); !retry.IsPermanent(err) {
		t.Fatalf("got %v, want a lasting error", err)
	}
}

func TestOneClustersRefusalLosesNoOthersRest(t *testing.T) {
	r, west, onWest := withSecondCluster(t)
	s := r.Source("s").Declare(rig.Namespace(""), onWest, rig.Kind("PulsarTopic", `name: "$T/west/a", connectionRef: {name: west}`))
	s.Push()
	r.Inject(proxy.Fault{Status: http.StatusUnauthorized})
	// The time for reading runs out during the read of the namespace, so its topic is left for another run.
	timeUp := make(chan struct{})
	west.Inject(proxy.Fault{Method: http.MethodGet, Path: "namespaces/$T/west$", Times: 1, Before: func(proxy.Request) { close(timeUp) }})
	ctx := deadline.WithManual(t.Context(), deadline.Manual{StopReading: timeUp})
	if run, queued, _ := s.Trigger(ctx, trigger.Hint{Trigger: trigger.Sweep}); len(queued) != 1 {
		t.Fatalf("queued %v:\n%s", queued, run)
	}
}

func TestAClusterThatCannotBeAskedForClaimsFailsTheRun(t *testing.T) {
	r, west, onWest := withSecondCluster(t)
	s := r.Source("s").Declare(rig.Namespace(""), onWest)
	s.Push()
	heal := west.Inject(proxy.Fault{Status: http.StatusServiceUnavailable})
	run, err := push(s.Declare(rig.Namespace("maxProducersPerTopic: 1")))
	run.Fails("connection west was not looked at").Wrote("POST " + ns + "/maxProducersPerTopic")
	if retry.IsPermanent(err) || !run.Outcome.Incomplete {
		t.Fatalf("got %v, want an incomplete run that is retried", err)
	}
	heal()
	s.Push().Says("1 released")

	// Once a run has found no claim there, that cluster is no reason to fail.
	s.Push()
	west.Inject(proxy.Fault{Status: http.StatusForbidden})
	s.Push().Says("warning: connection west was not looked at")
}

func TestASecretThatCannotBeReadIsRetried(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s")
	s.Job.Source.DefinesConnections, s.Job.Source.Hosts = true, []string{"127.0.0.1"}
	original := s.Job.Manifests
	s.Job.Manifests = source.Func(func(ctx context.Context) (*source.Snapshot, error) {
		snapshot, err := original.Fetch(ctx)
		if err == nil {
			snapshot.Secret = func(string, string) (secret.Text, error) { return "", retry.Transient(errors.New("timed out")) }
		}
		return snapshot, err
	})
	connection := rig.Kind("PulsarConnection", `adminServiceURL: "`+r.Proxy.URL()+`", authentication: {token: {secretRef: {name: pulsar, key: token}}}`).Named("own")
	if run, err := push(s.Declare(connection, rig.Namespace("connectionRef: {name: own}"))); err == nil || retry.IsPermanent(err) {
		t.Fatalf("got %v, want an error that is retried:\n%s", err, run)
	}
	run, err := push(s.Declare(connection))
	if run.Fails("connection own was not looked at"); retry.IsPermanent(err) || !run.Outcome.Incomplete {
		t.Fatalf("got %v, want an incomplete run that is retried", err)
	}
}

func TestAChangedPlanIsAboutOneCluster(t *testing.T) {
	r, _, onWest := withSecondCluster(t)
	s := r.Source("s").Declare(rig.Namespace("maxProducersPerTopic: 1"), onWest)
	s.Job.Confirmed = s.Plan().Outcome
	r.ByHand(http.MethodPut, "namespaces/$T/west", "")
	run := s.TryApply().Wrote("POST " + ns + "/maxProducersPerTopic")
	if !errors.Is(run.Outcome.Err, engine.ErrPlanChanged) || !strings.HasPrefix(run.Error, "connection west:") || !strings.Contains(run.Error, "to this cluster") {
		t.Fatalf("got %q", run.Error)
	}
}
