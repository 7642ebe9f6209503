package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/impact"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// publish stores messages of 1 KiB, one entry each, and disconnects.
func publish(r *rig.Rig, topic string, count int) {
	r.T.Helper()
	producer, err := r.Client().CreateProducer(pulsar.ProducerOptions{Topic: r.Expand(topic), DisableBatching: true})
	must.NoError(r.T, err)
	defer producer.Close()
	for range count {
		if _, err := producer.Send(context.Background(), &pulsar.ProducerMessage{Payload: make([]byte, 1024)}); err != nil {
			r.T.Fatal(err)
		}
	}
}

// withBacklog gives the topic $T/ns/NAME a subscription with 20 unread messages.
func withBacklog(r *rig.Rig, name string) {
	r.T.Helper()
	r.ByHand(http.MethodPut, topics+name+"/subscription/billing", "")
	publish(r, "$T/ns/"+name, 20)
}

func wantImpact(t *testing.T, run *rig.Run, when outcome.When, messages int64) impact.Impact {
	t.Helper()
	if len(run.Impacts) != 1 || run.Impacts[0].Kind != impact.DiscardsMessages || run.Impacts[0].When != impact.When(when) || run.Impacts[0].Messages != messages {
		t.Fatalf("impacts = %+v, want one that is %s, of %d messages:\n%s", run.Impacts, when, messages, run)
	}
	return run.Impacts[0]
}

const evicts = ", backlogQuotaRetentionPolicy: consumer_backlog_eviction"

func TestAStepThatDiscardsMessagesWaitsForApproval(t *testing.T) {
	t.Parallel()
	const forEver, neverIdle = `retentionTime: "-1", retentionSize: "-1"`, "inactiveTopicPolicies: {deleteWhileInactive: false}"
	idleAfter := func(seconds int) string {
		return fmt.Sprintf("inactiveTopicPolicies: {deleteWhileInactive: true, inactiveTopicDeleteMode: delete_when_no_subscriptions, maxInactiveDurationInSeconds: %d}", seconds)
	}
	for name, c := range map[string]struct {
		before, harmless, harmful string
		subscribed, namespaceOnly bool
	}{
		"TTL":                 {before: "messageTTL: 30d", harmless: "messageTTL: 1h", harmful: "messageTTL: 1s", subscribed: true},
		"size quota":          {harmless: "backlogQuotaLimitSize: 1Mi" + evicts, harmful: "backlogQuotaLimitSize: 1" + evicts, subscribed: true},
		"time quota":          {harmless: "backlogQuotaLimitTime: 1h" + evicts, harmful: "backlogQuotaLimitTime: 1s" + evicts, subscribed: true},
		"subscription expiry": {harmless: "subscriptionExpirationTime: 1d", harmful: "subscriptionExpirationTime: 1m", subscribed: true, namespaceOnly: true},
		"retention":           {before: forEver, harmless: "retentionTime: 1h, retentionSize: 1Mi", harmful: `retentionTime: "0", retentionSize: "0"`},
		"removed retention":   {before: forEver, harmless: "retentionTime: 1h", harmful: ""},
		"idle topics":         {before: neverIdle, harmless: idleAfter(86400), harmful: idleAfter(1)},
	} {
		for _, level := range []string{"namespace", "topic"} {
			if level == "topic" && c.namespaceOnly {
				continue
			}
			t.Run(name+" of a "+level, func(t *testing.T) {
				t.Parallel()
				r := rig.New(t)
				s := r.Source("s")
				declare := func(fields string) *rig.Source {
					if level == "namespace" {
						return s.Declare(rig.Namespace(fields))
					}
					return s.Declare(rig.Namespace(""), rig.Topic("a", fields))
				}
				declare(c.before).Push()
				if level == "namespace" {
					// No manifest declares the topic that loses the messages.
					r.ByHand(http.MethodPut, topics+"a", "")
				}
				if c.subscribed {
					withBacklog(r, "a")
				} else {
					publish(r, "$T/ns/a", 20)
				}
				wantImpact(t, declare(c.harmless).Push(), outcome.Possible, 0)

				waits := declare(c.harmful).TryPush().Fails("discards stored messages", "(in main.yaml)", "--approve").Wrote()
				if impact := wantImpact(t, waits, outcome.Now, 20); r.Abbreviate(strings.Join(impact.Topics, " ")) != "persistent://$T/ns/a" {
					t.Fatalf("topics = %v", impact.Topics)
				}
				s.Job.Request.Approved = []string{waits.Approvals[0].ID}
				s.Apply()
				events := r.Events()
				if last := events[len(events)-2].Change; len(last.Impacts) != 1 || last.Impacts[0].Messages != 20 {
					t.Fatalf("the event of the write is %+v", last)
				}
			})
		}
	}
}

func TestTheBrokerExpiresWhatWasForecast(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "partitions: 2"))
	s.Push()
	withBacklog(r, "a")
	wantImpact(t, s.Declare(rig.Topic("a", "partitions: 2, messageTTL: 1s")).Plan(), outcome.Now, 20)
	s.Approve().Apply()
	must.Eventually(t, "the backlog to expire", func() bool {
		// The broker looks for expired messages when a namespace's policies change.
		r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "5")
		return strings.Contains(r.ByHand(http.MethodGet, topics+"a/partitioned-stats?perPartition=false&getPreciseBacklog=true", ""), `"msgBacklog":0,`)
	})
}

func TestARepairThatDiscardsMessagesWaitsToo(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "messageTTL: 1s, maxProducers: 3"))
	s.Push()
	r.ByHand(http.MethodPost, topics+"a/messageTTL?messageTTL=86400", "")
	r.ByHand(http.MethodPost, topics+"a/maxProducers", "9")
	withBacklog(r, "a")
	s.Sweep().Fails("messageTTL: 1d → 1s (drift)", "discards about 20 unread messages").Wrote("POST " + topics + "a/maxProducers")
	r.NewEvents()
	publish(r, "$T/ns/a", 1)
	s.Sweep().Fails("about 21 unread messages").Wrote()
	r.WantNewEvents()

	r.ByHand(http.MethodPost, topics+"a/subscription/billing/skip_all", "")
	s.Sweep().Succeeds().Wrote("POST " + topics + "a/messageTTL?messageTTL=1")
}

func TestAChangeIsJudgedByEffectiveValues(t *testing.T) {
	for name, c := range map[string]struct {
		namespace, before, after, says string
		discards                       bool
	}{
		"less than is inherited":    {"retentionTime: 30d", "", "retentionTime: 1h", "retention: 30d, unlimited (from $T/ns) → 1h", true},
		"a removal that uncovers":   {"messageTTL: 1h", "messageTTL: 30d", "", "30d → unset, which leaves 1h (from $T/ns)", true},
		"more than is inherited":    {"messageTTL: 1h", "", "messageTTL: 2d", "1h (from $T/ns) → 2d", false},
		"a removal that keeps more": {"retentionTime: 30d", "retentionTime: 1h", "", "1h, unlimited → unset", false},
		"less than the global one":  {"", "global: {messageTTL: 2d}", "messageTTL: 1d, global: {messageTTL: 2d}", "2d (from global.messageTTL) → 1d", true},
		"a global one that is hidden": {
			"", "retentionTime: 2d", "retentionTime: 2d, global: {retentionTime: 1h}", "global.retention: unset → 1h", false,
		},
		"more than the broker's default": {"", "", "retentionTime: 1h", "retention: unset → 1h", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.Source("s")
			if strings.Contains(c.after, "global") && lacksGlobalPolicies(r, s.Declare(rig.Namespace(c.namespace), rig.Topic("a", c.after))) {
				return
			}
			s.Declare(rig.Namespace(c.namespace), rig.Topic("a", c.before)).Push()
			s.Job.Source.Rules = []config.Rule{{Name: "keep", Expression: "!change.policies.exists(p, p.discardsMessages)"}}
			run := s.Declare(rig.Namespace(c.namespace), rig.Topic("a", c.after)).Plan()
			if run.Succeeded == c.discards {
				t.Fatalf("want the rule broken = %v:\n%s", c.discards, run)
			}
			// The topic is empty, so that no change needs approval.
			s.Job.Source.Rules = nil
			// A global policy needs the broker's version twice, and the quotas of its own scope. On a broker that lags, a write is read back until it shows.
			if reads := s.Push().Says(c.says).All.Reads(); !c.discards && !r.Broker.TopicPoliciesLag() && len(reads) > 10+3*strings.Count(c.after, "global") {
				t.Fatalf("a harmless push read %v", reads.Strings())
			}
		})
	}
}

func TestALimitThatMovesBetweenANamespaceAndItsTopicLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// Even a standalone broker applies a policy to a topic a moment after it shows it.
	r.Config.MaxStaleness = adminapi.DefaultStaleness
	onNamespace := []rig.Manifest{rig.Namespace("messageTTL: 30d"), rig.Topic("a", "")}
	onTopic := []rig.Manifest{rig.Namespace("messageTTL: 1s"), rig.Topic("a", "messageTTL: 30d")}
	s := r.Source("s").Declare(onNamespace...)
	s.Push()
	withBacklog(r, "a")
	// relying checks that a write comes a whole staleness after push began, and so after the write that it relies on.
	relying := func(method, path string, push func() *rig.Run) *rig.Run {
		began := time.Now()
		defer r.Inject(proxy.Fault{Method: method, Path: path, Forward: true, Before: func(proxy.Request) {
			if since := time.Since(began); since < adminapi.DefaultStaleness {
				t.Errorf("%s %s was sent after only %s", method, path, since)
			}
		}})()
		return push()
	}

	heal := r.Inject(proxy.Fault{Method: http.MethodPost, Path: "a/messageTTL", Status: http.StatusForbidden})
	s.Declare(onTopic...).TryPush().Fails("messageTTL of topic persistent://$T/ns/a must be applied first, and failed").Wrote("POST " + topics + "a/messageTTL?messageTTL=2592000")
	heal()
	relying(http.MethodPost, "$T/ns/messageTTL", s.Push).Wrote("POST "+topics+"a/messageTTL?messageTTL=2592000", "POST "+ns+"/messageTTL")

	heal = r.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/messageTTL", Status: http.StatusForbidden})
	s.Declare(onNamespace...).TryPush().Fails("messageTTL of namespace $T/ns must be applied first, and failed").Wrote("POST " + ns + "/messageTTL")
	heal()
	relying(http.MethodDelete, "a/messageTTL", s.Push).Wrote("POST "+ns+"/messageTTL", "DELETE "+topics+"a/messageTTL")

	// Each of these is harmless alone.
	relying(http.MethodPost, "$T/ns/messageTTL", func() *rig.Run {
		s.Declare(rig.Namespace("messageTTL: 30d"), rig.Topic("a", "messageTTL: 30d")).TryPush().Succeeds()
		r.App = r.NewApp()
		return s.Declare(rig.Namespace("messageTTL: 1s"), rig.Topic("a", "")).TryPush()
	}).Fails("discards about 20 unread messages").Wrote("POST " + ns + "/messageTTL")
	if stats := r.ByHand(http.MethodGet, topics+"a/stats", ""); !strings.Contains(stats, `"msgBacklog":20,`) {
		t.Fatalf("messages were lost: %s", stats)
	}
}

func TestWhatCannotBeMeasuredWaits(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{TenantAdmin: true})
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 30d"), rig.Topic("a", "partitions: 2"))
	s.Push()
	withBacklog(r, "a")

	s.Declare(rig.Namespace("messageTTL: 1d"), rig.Topic("a", "partitions: 2"))
	for _, path := range []string{"persistent/$T/ns$", "a/messageTTL", "a-partition-1/internalStats", "a-partition-0/stats", "a-partition-1/messageid"} {
		heal := r.Inject(proxy.Fault{Method: http.MethodGet, Path: path, Status: http.StatusForbidden})
		wantImpact(t, s.TryPush().Fails("could not be measured").Wrote(), outcome.Unmeasured, 0)
		heal()
	}
	wantImpact(t, s.Push(), outcome.Possible, 0)

	// A tenant admin cannot read the default that would apply.
	s.Declare(rig.Namespace(""), rig.Topic("a", "partitions: 2")).TryPush().Fails("only a superuser may read").Wrote()
	r.ByHand(http.MethodPost, topics+"a/subscription/billing/skip_all", "")
	s.Push().Wrote("DELETE " + ns + "/messageTTL")
}

func TestARuleSeesImpacts(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", ""))
	s.Job.Source.Rules = []config.Rule{{Name: "few", Expression: `!change.impacts.exists(i, i.when == "now" && i.messages > 10)`}}
	s.Push()
	withBacklog(r, "a")
	s.Declare(rig.Topic("a", "messageTTL: 1h")).Push()
	s.Declare(rig.Topic("a", "messageTTL: 1s")).TryPush().Fails(`breaks rule "few"`).Wrote()
}

func TestALimitThatMovesBetweenATopicsScopesLosesNothing(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	const local, global = "retentionTime: 30d", "global: {retentionTime: 30d}"
	s := r.Source("s").Declare(rig.Topic("a", global))
	if lacksGlobalPolicies(r, s) {
		return
	}
	s.Push()
	publish(r, "$T/ns/a", 3)
	heal := r.Inject(proxy.Fault{Method: http.MethodPost, Path: "a/retention", Status: http.StatusForbidden})
	s.Declare(rig.Topic("a", local)).TryPush().Fails("retention must be applied first").Wrote("POST " + topics + "a/retention")
	heal()
	s.Push().Wrote("POST "+topics+"a/retention", "DELETE "+topics+"a/retention?isGlobal=true")
	s.Declare(rig.Topic("a", global)).Push().Wrote("POST "+topics+"a/retention?isGlobal=true", "DELETE "+topics+"a/retention")
}

func TestAQuotaAndARetentionChangeScopesInOneRun(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	const holds = ", backlogQuotaRetentionPolicy: producer_request_hold"
	s := r.Source("s").Declare(rig.Topic("a", "retentionTime: 1h, global: {backlogQuotaLimitTime: 1m"+holds+"}"))
	if !lacksGlobalPolicies(r, s) {
		s.Push()
		// The broker refuses the quota until the old retention has gone.
		s.Declare(rig.Topic("a", "global: {retentionTime: 1d}, backlogQuotaLimitTime: 2h"+holds)).Push()
	}
}

func TestARemovalWaitsWhileItsReplacementDoes(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "global: {retentionTime: 30d}"))
	if lacksGlobalPolicies(r, s) {
		return
	}
	s.Push()
	s.Job.Source.Rules = []config.Rule{{Name: "local", Expression: `!change.policies.exists(p, p.name == "retention")`, Severity: "approve"}}
	s.Declare(rig.Topic("a", "retentionTime: 30d")).TryPush().Fails("must be applied first, and needs approval").Wrote()
}

func TestAGlobalQuotaThatEvictsWaitsAlthoughALocalOneWillHideIt(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", ""))
	s.Push()
	withBacklog(r, "a")
	s.Declare(rig.Topic("a", "backlogQuotaLimitSize: 1Gi, backlogQuotaRetentionPolicy: producer_exception, global: {backlogQuotaLimitSize: 1"+evicts+"}"))
	if !lacksGlobalPolicies(r, s) {
		s.Plan().Fails("global.backlogQuotaSize of topic persistent://$T/ns/a discards about 20 unread messages")
	}
}

func TestAGlobalPolicyLetsTheInheritedTTLApplyWhileATopicLoads(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const own, global, remedy = "messageTTL: 30d", "messageTTL: 30d, global: {maxProducers: 10}", "declare global.messageTTL too"
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1s"), rig.Topic("a", own), rig.Topic("safe", own))
	s.Push()
	withBacklog(r, "a")
	withBacklog(r, "safe")
	safe := rig.Topic("safe", "messageTTL: 30d, global: {maxProducers: 10, messageTTL: 30d}")
	if lacksGlobalPolicies(r, s.Declare(rig.Namespace("messageTTL: 1s"), rig.Topic("a", own), safe)) {
		return
	}
	s.Push()
	wantImpact(t, s.Declare(rig.Namespace("messageTTL: 1s"), rig.Topic("a", global), safe).TryPush().Fails(remedy).Wrote(), outcome.Now, 20)

	// The broker keeps the record of global policies when the last one is removed.
	s.Declare(rig.Namespace(""), rig.Topic("a", global), safe).Push()
	s.Declare(rig.Namespace(""), rig.Topic("a", own), safe).Push()
	wantImpact(t, s.Declare(rig.Namespace("messageTTL: 1s"), rig.Topic("a", own), safe).TryPush().Fails(remedy).Wrote(), outcome.Now, 20)
}

func TestANewSubscriptionThatReplaysCountsAsABacklog(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("a", "retentionTime: 30d"))
	s.Push()
	publish(r, "$T/ns/a", 20)
	cut := rig.Topic("a", "retentionTime: 30d, messageTTL: 1s")
	wantImpact(t, s.Declare(cut).Plan(), outcome.Possible, 0)
	wantImpact(t, s.Declare(cut, rig.Kind("PulsarSubscription", `topic: "$T/ns/a", name: replay, initialPosition: Earliest`)).Plan(), outcome.Now, 20)
}

func TestAnotherProgramsTopicIsNotTakenForTheOutcomes(t *testing.T) {
	for _, has := range []string{"policies", "messages"} {
		t.Run(has, func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			r.Config.Connections[0].SystemNamespace = r.Expand("$T/ns")
			const forEver = `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`
			r.ByHand(http.MethodPut, topics+"outcomes", "")
			r.ByHand(http.MethodPost, topics+"outcomes/retention", forEver)
			if has == "messages" {
				publish(r, "$T/ns/outcomes", 1)
			}
			r.Source("s").Declare(anchor).TryApply().Fails("has " + has + " that are not pulsync's")
			r.WantReply(topics+"outcomes/retention", forEver)
		})
	}
}
