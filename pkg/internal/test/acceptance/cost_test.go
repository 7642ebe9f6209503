package acceptance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

func declareWorkload(s *rig.Source, w workload.Workload) *rig.Source {
	for name, text := range w.Files() {
		s.File(name, text)
	}
	return s
}

func wantRequests(t *testing.T, what string, run *rig.Run, reads, writes int) {
	t.Helper()
	if gotReads, gotWrites := len(run.All.Reads()), len(run.All.Writes()); gotReads != reads || gotWrites != writes {
		t.Errorf("%s: %d reads and %d writes, want %d and %d", what, gotReads, gotWrites, reads, writes)
	}
}

func TestWhatTheWorkloadCosts(t *testing.T) {
	t.Parallel()
	const n, topicCount = 20, 200
	r := rig.With(t, rig.Options{NoTenant: true})
	w := workload.W(r.Tenant, n)
	s := declareWorkload(r.Source("s"), w).WithoutTimeLimits()
	// Under a fault, even one without an effect, the proxy follows redirects and so logs how each request ended.
	remove := r.Inject(proxy.Fault{})
	first := s.Apply()
	remove()

	// A broker that lags is asked until each write shows, and is sent the lost ones again, so for it these counts are minimums.
	// A cluster is also asked again after a stale reply or a timeout, but accepts no write twice.
	lags, isCluster := r.Broker.TopicPoliciesLag(), r.Broker.Route != ""
	wantFirst := func(what string, got, want int, isMinimum bool) {
		if got < want || got > want && !isMinimum {
			t.Errorf("the first apply: %d %s, want %d", got, what, want)
		}
	}
	// For pulsync's own resources: a tenant, a namespace, three topics and their fourteen policies, after two requests that find no parent.
	const writes = 19 + 1 + 2*n + 3*topicCount
	accepted := slices.DeleteFunc(first.All.Writes(), func(write proxy.Request) bool { return write.Status/100 != 2 })
	wantFirst("accepted writes", len(accepted), writes, lags)
	wantFirst("writes", len(first.All.Writes()), writes+2, lags || isCluster)
	// The topics are read back in bulk too: two listings and a schema for each namespace.
	wantFirst("reads", len(first.Managed.Reads()), 5+2*n+3*n, lags || isCluster)

	// pulsync's own topics, the tenant and the broker's settings; then a document, two listings and a schema or a position for each namespace;
	// then the partition metadata of a share of the topics.
	const recounted = 24
	const check = 3 + 4*n + recounted
	wantRequests(t, "plan", s.Plan().Says("No changes."), check, 0)
	wantRequests(t, "sweep, which checks pulsync's own topics too", s.Sweep().Says("No changes."), check+12, 0)
	wantRequests(t, "plan without a ledger", declareWorkload(r.Source(""), w).Plan().Says("No changes."), check-recounted+topicCount, 0)

	// A warm sweep asks where each system topic ends, and scans only one that has a new message.
	r.ByHand(http.MethodPost, "persistent/"+w.Topic(5, 5)+"/maxProducers", "3")
	r.AwaitTopicPolicies()
	drifted := s.Sweep().Wrote("POST " + r.Abbreviate("persistent/"+w.Topic(5, 5)) + "/maxProducers")
	if scans := drifted.Managed.Under("/__change_events/schema"); len(scans) != len(scans.Under(w.Namespace(5)+"/")) {
		t.Errorf("a sweep scanned namespaces that have not changed: %v", scans.Strings())
	}

	w.TTLs[w.Topic(3, 4)] = 100 * 24 * 3600
	wantRequests(t, "a push that edits one policy", declareWorkload(s, w).Push(), 6, 1)
	repeated := s.Push()
	if wantRequests(t, "a repeated delivery", repeated, 1, 0); len(repeated.Managed) > 0 {
		t.Errorf("a repeated delivery read %v", repeated.Managed.Strings())
	}
}

func TestASweepAsksOnceWhereATrimmedSystemTopicEnds(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{NoTenant: true})
	w := workload.W(r.Tenant, 1)
	s := declareWorkload(r.Source("s"), w)
	s.Apply()
	changes := "persistent/" + w.Namespace(0) + "/__change_events"
	r.Compact(changes)
	r.ByHand(http.MethodPut, changes+"/unload", "")
	must.Eventually(t, "the broker to trim the topic", func() bool {
		r.ByHand(http.MethodPost, changes+"/trim", "")
		return strings.Contains(r.ByHand(http.MethodGet, changes+"/internalStats", ""), `"numberOfEntries":0,`)
	})
	// The first sweep scans, and the second learns that the topic is trimmed.
	s.Sweep()
	s.Sweep()
	if asked := s.Sweep().Says("No changes.").Managed.Under("/__change_events"); len(asked) != 1 {
		t.Errorf("a sweep sent %v, want one request", asked.Strings())
	}
	r.ByHand(http.MethodPost, "persistent/"+w.Topic(0, 5)+"/maxProducers", "3")
	r.AwaitTopicPolicies()
	s.Sweep().Wrote("POST " + r.Abbreviate("persistent/"+w.Topic(0, 5)) + "/maxProducers")
}
