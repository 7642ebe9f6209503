package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
)

const bulkTopics = 8

// inBulk declares enough in $T/ns for its topics to be read at once.
func inBulk(r *rig.Rig, annotations string) *rig.Source {
	var manifests []rig.Manifest
	for i := range bulkTopics {
		manifests = append(manifests, rig.Topic(fmt.Sprint("t", i), "partitions: 2, messageTTL: 1h, maxProducers: 0").Annotated(annotations))
	}
	return r.Source("s").Declare(manifests...)
}

func wantSingleReads(t *testing.T, run *rig.Run, want int) {
	t.Helper()
	if reads := run.Managed.Reads().Under("/ns/t"); len(reads) != want {
		t.Fatalf("%d reads of single topics, want %d: %v", len(reads), want, reads.Strings())
	}
}

func TestTheBulkReadOnlyConfirms(t *testing.T) {
	r := withNamespace(t, rig.Options{TenantAdmin: true})
	s := inBulk(r, "")
	s.Apply()
	wantSingleReads(t, s.Plan(), 0)

	r.Hand(http.MethodPost, topics+"t1/messageTTL?messageTTL=5", "")
	r.Hand(http.MethodDelete, topics+"t2/maxProducers", "")
	r.Hand(http.MethodDelete, topics+"t3/partitions", "")
	r.Hand(http.MethodPost, topics+"t4/partitions", "3")
	r.Hand(http.MethodPost, topics+"t5/maxConsumers", "9")
	wantSingleReads(t, s.Plan().Fails("the topic has 3 partitions").Says("messageTTL: 5s", "maxProducers: unset"), 4)

	// What differs by the bulk read, and cannot be read by its endpoint, is not written.
	heal := r.Inject(proxy.Fault{Method: http.MethodGet, Path: "$T/ns/t[123]/", Status: http.StatusForbidden})
	s.Try().Fails().Wrote()
	heal()
	s.Try().WroteInAnyOrder(
		"POST "+topics+"t1/messageTTL?messageTTL=3600", "POST "+topics+"t2/maxProducers",
		"PUT "+topics+"t3/partitions", "POST "+topics+"t3/messageTTL?messageTTL=3600", "POST "+topics+"t3/maxProducers")
}

func TestTheBulkReadFindsWhatAnAuthoritativeManifestOmits(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := inBulk(r, "pulsync.io/mode: authoritative")
	s.Apply()
	r.Hand(http.MethodPost, topics+"t5/maxConsumers", "0")
	r.Hand(http.MethodPost, topics+"t6/maxConsumers?isGlobal=true", "9")
	run := s.Apply().WroteInAnyOrder("DELETE "+topics+"t5/maxConsumers", "DELETE "+topics+"t6/maxConsumers?isGlobal=true")
	if reads := run.Managed.Reads().Under("/t7/maxConsumers"); len(reads) > 0 {
		t.Errorf("what is unset was read again: %v", reads.Strings())
	}
}

func TestAnyDoubtAboutTheBulkReadLeadsToSingleReads(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := inBulk(r, "")
	s.Apply()
	const (
		policies = 2 * bulkTopics
		all      = 3 * bulkTopics
		schema   = "schemas/$T/ns/__change_events"
		settings = "configuration/runtime"
	)
	for reason, c := range map[string]struct {
		fault proxy.Fault
		reads int
	}{
		"the listing is refused":           {proxy.Fault{Path: "persistent/$T/ns$", Status: http.StatusForbidden}, all},
		"the listing is a page":            {proxy.Fault{Path: "persistent/$T/ns$", Body: "<html>", ContentType: "text/html"}, all},
		"the listing is empty":             {proxy.Fault{Path: "persistent/$T/ns$", Body: "[]"}, all},
		"the listings disagree":            {proxy.Fault{Path: "$T/ns/partitioned$", Body: "[]"}, all},
		"the schema is missing":            {proxy.Fault{Path: schema, Status: http.StatusNotFound}, policies},
		"the schema cannot be parsed":      {proxy.Fault{Path: schema, Body: `{"version":0,"data":"{"}`}, policies},
		"the schema is another":            {proxy.Fault{Path: schema, Body: `{"version":0,"data":"\"string\""}`}, policies},
		"the schema has no end":            {proxy.Fault{Path: schema, Body: `{"version":0,"data":"{\"type\":\"record\",\"name\":\"A\",\"fields\":[{\"name\":\"a\",\"type\":\"A\"}]}"}`}, policies},
		"the settings cannot be read":      {proxy.Fault{Path: settings, Status: http.StatusNotFound}, policies},
		"topic policies are switched off":  {proxy.Fault{Path: settings, Body: `{"topicLevelPoliciesEnabled":"false","systemTopicEnabled":"true"}`}, policies},
		"the broker keeps them elsewhere ": {proxy.Fault{Path: settings, Body: `{"topicLevelPoliciesEnabled":"true","systemTopicEnabled":"true","topicPoliciesServiceClassName":"x.Y"}`}, policies},
	} {
		t.Log(reason)
		heal := r.Inject(c.fault)
		wantSingleReads(t, s.Plan().Says("No changes."), c.reads)
		heal()
	}

	r.Config.Connections[0].SingleReads = true
	r.App = r.NewApp()
	wantSingleReads(t, s.Plan().Says("No changes."), all)
}

func TestAPlanWithoutASourceNeedsNoBinaryPort(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := inBulk(r, "")
	s.Apply()
	closed, err := proxy.StartBinary(r.Broker.BrokerURL)
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	r.Config.Connections[0].BrokerURL, s.Job.Source.Name = closed.URL(), ""
	r.App = r.NewApp()
	wantSingleReads(t, s.Plan().Says("No changes."), 3*bulkTopics)
}

func TestTheBulkReadCreatesNoSystemTopic(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	inBulk(r, "").Plan().Succeeds()
	if listed := r.Hand(http.MethodGet, "persistent/$T/ns?includeSystemTopic=true", ""); listed != "[]" {
		t.Errorf("after a plan the namespace has %s", listed)
	}
}

func TestAPartitionedSystemTopicIsReadInBulk(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Hand(http.MethodPut, ns, `{"autoTopicCreationOverride":{"allowAutoTopicCreation":true,"topicType":"partitioned","defaultNumPartitions":3}}`)
	s := inBulk(r, "")
	s.Apply()
	if listed := r.Hand(http.MethodGet, "persistent/$T/ns?includeSystemTopic=true", ""); !strings.Contains(listed, "__change_events-partition-2") {
		t.Fatalf("the system topic is not partitioned: %s", listed)
	}
	r.Hand(http.MethodPost, topics+"t1/maxProducers", "5")
	wantSingleReads(t, s.Plan().Says("maxProducers: 5"), 1)
}

func TestAWriteThatTheBulkReadDoesNotShowIsSentAgain(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "t3/maxProducers", Status: http.StatusNoContent, Times: 1})
	run := inBulk(r, "").Apply()
	if writes := run.Managed.Writes(); len(writes) != 3*bulkTopics+1 || len(writes.Under("t3/maxProducers")) != 2 {
		t.Errorf("writes: %v", writes.Strings())
	}
	if reads := run.Managed.Reads().Under("t4/maxProducers"); len(reads) > 0 && !r.Broker.Lags() {
		t.Errorf("what the bulk read confirmed was read again: %v", reads.Strings())
	}
}

func TestAWriteThatLandsBetweenTheTwoKindsOfReadIsAnnounced(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	const path = "/t3/maxProducers$"
	heal := r.Inject(proxy.Fault{Method: http.MethodPost, Path: path, Forward: true, Status: http.StatusBadGateway})
	// The broker is slow to apply it: the endpoint says unset to this run and to the start of the next.
	catchUp := r.Inject(proxy.Fault{Method: http.MethodGet, Path: path, Status: http.StatusOK})
	s := inBulk(r, "")
	r.Config.Connections[0].SingleReads = true
	s.Try().Fails("502")
	heal()
	catchUp()
	r.News()

	r.Config.Connections[0].SingleReads = false
	r.App = r.NewApp()
	r.Inject(proxy.Fault{Method: http.MethodGet, Path: path, Times: 1, Status: http.StatusOK})
	s.Apply().Wrote("POST " + topics + "t3/maxProducers")
	r.WantNews("policy.set persistent://$T/ns/t3 maxProducers", "run.finished s")
}
