package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/impact"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

const tightQuota = "backlogQuotaLimitSize: 1Ki, backlogQuotaRetentionPolicy: producer_exception"

func grantTo(role, resourceType, name string) rig.Manifest {
	return rig.Kind("PulsarPermission", fmt.Sprintf("resourceType: %s, resourceName: %q, roles: [%s], actions: [consume]", resourceType, name, role))
}

func TestUnderStrictProtectionOnlyTheRiskyStepsWait(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(""))
	s.Push()
	r.ByHand(http.MethodPut, topics+"a/partitions", "2")
	withBacklog(r, "a")
	r.Producer("$T/ns/a")
	r.NewEvents()

	const forecast = "blocks 1 producer now: persistent://$T/ns/a has a backlog of 10Ki on one partition (subscription billing)"
	s.Declare(rig.Namespace(tightQuota + ", maxProducersPerTopic: 5")).Plan().Succeeds().Says("Impact on live traffic, estimated:\n  ! backlogQuotaSize of namespace $T/ns " + forecast)

	s.Job.Source.Protection = "strict"
	held := s.TryPush().Fails("backlogQuotaSize of namespace $T/ns (in main.yaml) blocks producers", "blocks no producer now").Wrote("POST " + ns + "/maxProducersPerTopic")
	failed := slices.DeleteFunc(r.Events(), func(e outcome.Event) bool { return e.Type != outcome.PolicyFailed })
	if i := failed[0].Change.Impacts[0]; i.Kind != outcome.BlocksProducers || i.When != outcome.Now || i.Clients != 1 || r.Abbreviate(i.Text) != forecast {
		t.Errorf("the event has %+v", i)
	}

	// The figures are no part of the approval.
	r.Producer("$T/ns/a")
	s.Job.Request.Approved = []string{held.Approvals[0].ID}
	s.Push().Says("blocks 2 producers now").Wrote("POST " + ns + "/backlogQuota?backlogQuotaType=destination_storage")
}

func TestAFailedMeasurementIsUnknownAndFailsNothing(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", ""))
	s.Push()
	r.Inject(proxy.Fault{Method: http.MethodGet, Path: "a/stats", Status: http.StatusForbidden})
	if run := s.Declare(rig.Topic("a", "maxProducers: 1")).Plan().Succeeds().Says("may block producers: ", "403"); run.Impacts[0].When != impact.Unknown {
		t.Errorf("impacts = %+v", run.Impacts)
	}
	s.Job.Source.Protection = "strict"
	s.TryPush().Fails("may block producers, which could not be measured").Wrote()
}

func TestARuleAsksForApprovalOfTheStepThatBreaksIt(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "partitions: 2"))
	s.Job.Source.Rules = []config.Rule{{Name: "partitions", Expression: `!change.impacts.exists(i, i.kind == "movesKeys")`, Severity: "approve", Message: "keys will move"}}
	s.Push()
	publish(r, "$T/ns/a", 1)
	s.Declare(rig.Topic("a", "partitions: 4, deduplication: true")).TryPush().
		Fails(`breaks rule "partitions": keys will move`, "moves about 50% of keys", "(a revert cannot undo this)").Wrote("POST " + topics + "a/deduplicationEnabled")
	s.Approve().Push().Wrote("POST " + topics + "a/partitions")
}

func TestAPlanWithoutARiskyStepMeasuresNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	limits := func(count int) string {
		return fmt.Sprintf("messageTTL: %dh, maxConsumersPerSubscription: %[1]d, publishRate: {publishThrottlingRateInMsg: %[1]d}, properties: {size: \"%[1]d\"}", count)
	}
	s := r.Source("s").Declare(rig.Namespace(limits(1)), rig.Topic("a", limits(1)), grantTo("app", "namespace", "$T/ns"))
	s.Push()
	before := s.Plan()
	after := s.Declare(rig.Namespace(limits(2)), rig.Topic("a", limits(2)), grantTo("app, web", "namespace", "$T/ns")).Plan()
	if got, want := slices.Sorted(slices.Values(after.All.Strings())), slices.Sorted(slices.Values(before.All.Strings())); !slices.Equal(got, want) || len(after.Impacts) > 0 {
		t.Errorf("the plan read %q, and the empty one %q:\n%s", got, want, after)
	}
}

func TestMeasuringChangesNothingAndShowsNoSetting(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	leaks := r.NewLeakCheck()
	s := r.Source("s").Declare(rig.Namespace(""), grantTo("app", "namespace", "$T/ns"))
	s.Push()
	r.ByHand(http.MethodPut, topics+"idle/partitions", "2")
	withBacklog(r, "idle")
	r.ByHand(http.MethodPut, topics+"idle/unload", "")
	r.Consumer("app", "non-persistent://$T/ns/live")
	state := func() string {
		var stats struct {
			Cursors map[string]struct{ MarkDeletePosition string }
		}
		must.NoError(t, json.Unmarshal([]byte(r.ByHand(http.MethodGet, topics+"idle-partition-0/internalStats", "")), &stats))
		return fmt.Sprint(r.ByHand(http.MethodGet, "persistent/$T/ns", ""), stats)
	}
	before := state()

	run := leaks.RecordRun(s.Declare(rig.Namespace("messageTTL: 1s, encryptionRequired: true, " + tightQuota)).Plan())
	run.Says("discards about 20 unread messages", "blocks every new producer now", "1 consumer ", ": non-persistent://$T/ns/live has ")
	if after := state(); after != before {
		t.Errorf("the namespace had %s, and has %s", before, after)
	}
	var settings map[string]string
	must.NoError(t, json.Unmarshal([]byte(r.ByHand(http.MethodGet, "brokers/configuration/runtime", "")), &settings))
	leaks.WantNoSecrets(nil, strings.TrimPrefix(settings["brokerClientAuthenticationParameters"], "token:"), r.Broker.TokenKey)
}

func TestAGrantThatMovesToTheTopicDisconnectsNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	base := []rig.Manifest{rig.Namespace(""), rig.Topic("a", "")}
	s := r.Source("s").Declare(append(base, grantTo("app", "namespace", "$T/ns"))...)
	s.Job.Source.Protection = "strict"
	s.Push()
	r.Consumer("app", "$T/ns/a")
	s.Declare(base...).Plan().Fails("1 consumer ", ": persistent://$T/ns/a has ")

	heal := r.Inject(proxy.Fault{Method: http.MethodPost, Path: "a/permissions", Status: http.StatusForbidden})
	s.Declare(append(base, grantTo("app", "topic", "$T/ns/a"))...).TryPush().Fails("must be applied first").Wrote("POST " + topics + "a/permissions/app")
	heal()
	s.Push().Omits("Impact").Wrote("POST "+topics+"a/permissions/app", "DELETE "+ns+"/permissions/app")
}

func TestASubscriptionsFirstGrantShutsOutEvenTheRolesThatFollowIt(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	grants := grantTo("app, web", "namespace", "$T/ns")
	s := r.Source("s").Declare(grants)
	s.Push()
	r.Consumer("web", "$T/ns/a")
	s.Declare(grants, rig.Kind("PulsarPermission", "resourceType: subscription, resourceName: $T/ns, subscription: billing, roles: [app, web]")).Plan().
		Says("subscriptionGrant[billing/app] of permission $T/ns ", "1 consumer ")
}

func TestALimitThatATopicOverridesInTheSameCommitHitsNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace("maxTopicsPerNamespace: 1"), rig.Topic("a", ""))
	s.Job.Source.Protection = "strict"
	s.Push()
	r.Producer("$T/ns/a")
	r.Producer("$T/ns/a")
	s.Declare(rig.Namespace("maxTopicsPerNamespace: 1, maxProducersPerTopic: 1"), rig.Topic("a", "maxProducers: 2")).Push().
		Wrote("POST "+topics+"a/maxProducers", "POST "+ns+"/maxProducersPerTopic")

	// The namespace goes first if a topic needs that. The topic that does not fit takes no room from the next.
	s.Declare(rig.Namespace("maxTopicsPerNamespace: 2, maxProducersPerTopic: 1, maxConsumersPerTopic: 1"), rig.Topic("a", "maxProducers: 2, maxConsumers: 2"), rig.Topic("b", "partitions: 2"), rig.Topic("c", "")).
		TryPush().Fails("ns/b (create): the broker would refuse it", "1 created, 3 set, 1 failed")
}

func TestAnAdminThatIsDroppedIsRefusedAtItsNextReconnect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Tenant("adminRoles: [ops, dev]"), rig.Namespace(""), rig.Topic("a", ""))
	s.Push()
	r.Consumer("ops", "$T/ns/a")
	s.Declare(rig.Tenant("adminRoles: [dev]"), rig.Namespace(""), rig.Topic("a", "")).Push().Says("1 consumer at the next reconnect: persistent://$T/ns/a has ")
}

func TestAForcedDeletionSaysWhatItTakes(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.ByHand(http.MethodPost, ns+"/autoTopicCreation", `{"allowAutoTopicCreation":false}`)
	s := r.Source("s").Declare(anchor, rig.Topic("a", "lifecyclePolicy: CleanUpAfterDeletion").Annotated(`pulsync.io/force-delete: "true"`))
	s.Push()
	publish(r, "$T/ns/a", 10)
	withBacklog(r, "a")
	r.Producer("$T/ns/a")
	s.Declare(anchor).Plan().Succeeds().Says("the deletion of topic persistent://$T/ns/a discards about 30 stored messages (31Ki) now", "disconnects 1 producer now")
	s.Job.Source.Protection = "strict"
	s.TryPush().Fails("disconnects clients").Wrote()

	s.Job.Source.Protection = ""
	r.Inject(proxy.Fault{Method: http.MethodGet, Path: "a/stats", Status: http.StatusForbidden})
	s.Push().Says("may discard messages").Wrote("DELETE " + topics + "a?force=true")
}

func TestAStepThatBringsProducersUnderALimitIsForecast(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	namespace := rig.Namespace("retentionTime: 1d, schemaValidationEnforced: true, " + tightQuota)
	s := r.Source("s").Declare(namespace, rig.Topic("a", ""))
	s.Push()
	publish(r, "$T/ns/a", 5)
	r.Producer("$T/ns/a")
	s.Declare(namespace, rig.Topic("a", "schemaInfo: {type: STRING}")).Plan().Says("schema of topic persistent://$T/ns/a refuses up to 1 producer at the next reconnect")
	s.Declare(namespace, rig.Topic("a", ""), rig.Kind("PulsarSubscription", `topic: "$T/ns/a", name: replay, initialPosition: Earliest`)).Push().
		Says("the creation of subscription persistent://$T/ns/a#replay blocks 1 producer now")
	if _, err := r.Client().CreateProducer(pulsar.ProducerOptions{Topic: r.Expand("$T/ns/a")}); err == nil {
		t.Error("the broker takes a new producer")
	}
}

func TestYoungMessagesThatCompactionPassedOverAreNotLost(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "retentionTime: 30d"))
	s.Push()
	producer := r.Producer("$T/ns/a")
	for range 10 {
		must.Value(producer.Send(t.Context(), &pulsar.ProducerMessage{Key: "one", Payload: []byte("x")}))(t)
	}
	r.Compact(topics + "a")
	wantImpact(t, s.Declare(rig.Topic("a", "retentionTime: 7d")).Plan(), outcome.Possible, 0)
	wantImpact(t, s.Declare(rig.Topic("a", `retentionTime: "0", retentionSize: "0"`)).Plan(), outcome.Now, 10)
}

func TestASchemaVersionThatOlderConsumersMayNotReadIsUnknown(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	record := func(fields string) string { return `{"type":"record","name":"Order","fields":[` + fields + `]}` }
	const id = `{"name":"id","type":"long"}`
	topic := func(strategy, fields string) rig.Manifest {
		return rig.Topic("a", fmt.Sprintf("schemaCompatibilityStrategy: %s, schemaInfo: {type: AVRO, schema: '%s'}", strategy, record(fields)))
	}
	s := r.Source("s").Declare(topic("FULL", id))
	s.Push()
	older := pulsar.ConsumerOptions{Topic: r.Expand("$T/ns/a"), SubscriptionName: "billing", Type: pulsar.Shared, Schema: rig.AvroSchema(record(id), nil)}
	must.Value(r.Client().Subscribe(older))(t)
	s.Declare(topic("FULL", id+`,{"name":"note","type":"string","default":""}`)).Plan().Omits("Impact")
	s.Declare(topic("BACKWARD", "")).Push().Says("schema of topic persistent://$T/ns/a may disconnect clients")
	if _, err := r.Client().Subscribe(older); err == nil {
		t.Error("the broker takes a consumer with the older schema")
	}
}

func TestAGlobalCutInAReplicatedNamespaceIsUnknown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.EnsureCluster("west")
	base := []rig.Manifest{rig.Tenant("allowedClusters: [$CLUSTER, west]"), rig.Namespace("replicationClusters: [$CLUSTER, west]")}
	withGlobal := func(ttl string) []rig.Manifest {
		return append(base, rig.Topic("a", "messageTTL: 30d, global: {messageTTL: "+ttl+"}"))
	}
	s := r.Source("s").Declare(withGlobal("30d")...)
	if !lacksGlobalPolicies(r, s) {
		s.Push()
		s.Declare(withGlobal("60d")...).Plan().Succeeds()
		s.Declare(withGlobal("1h")...).Plan().Fails("may discard messages: a global policy reaches the topic on the other clusters too")
	}
}
