package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestADeclaredTopicOutlivesTheBrokersIdleDeletion(t *testing.T) {
	t.Parallel()
	broker := testbed.Start(t, "--set", "brokerDeleteInactiveTopicsEnabled=true", "--set", "brokerDeleteInactiveTopicsFrequencySeconds=1",
		"--set", "brokerDeleteInactiveTopicsMaxInactiveDurationSeconds=86400")
	// awaitIdleDeletion makes the broker delete some topics after one idle second, unless a policy keeps them. A topic takes that setting
	// when it is loaded. At any other time the broker waits a day, so that no topic goes before pulsync has set its policy.
	awaitIdleDeletion := func(r *rig.Rig, names []string, isDone func() bool) {
		const setting = "brokers/configuration/brokerDeleteInactiveTopicsMaxInactiveDurationSeconds"
		set := func(seconds string) {
			r.ByHand(http.MethodPost, setting+"/"+seconds, "")
			must.Eventually(r.T, "the broker has the setting", func() bool {
				return strings.Contains(r.ByHand(http.MethodGet, "brokers/configuration/runtime", ""), `"brokerDeleteInactiveTopicsMaxInactiveDurationSeconds":"`+seconds+`"`)
			})
		}
		set("1")
		defer set("86400")
		for _, name := range names {
			r.ByHand(http.MethodPut, topics+name+"/unload", "")
			r.ByHand(http.MethodGet, topics+name+"/stats", "")
		}
		must.Eventually(r.T, "the broker has deleted what is idle", isDone)
	}
	const keeps = "inactiveTopicPolicies: {deleteWhileInactive: false}"
	t.Run("partitions", func(t *testing.T) {
		r := rig.With(t, rig.Options{Broker: broker})
		const goes = "inactiveTopicPolicies: {deleteWhileInactive: true, inactiveTopicDeleteMode: delete_when_no_subscriptions, maxInactiveDurationInSeconds: 1}"
		// The topic that asks for it has one partition. Pulsar 3.0 drops a topic's policies with the first partition that goes, so a second might stay.
		s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", "partitions: 2"), rig.Topic("asked", "partitions: 1, "+goes))
		// No plan follows, because the broker may have deleted the idle partitions by then.
		s.TryPush().Succeeds().Omits("unset → keep")
		// This loads the partition, unless it has gone already.
		broker.Call(t, http.MethodGet, r.Expand("/admin/v2/"+topics+"asked/partitioned-stats"), "")
		awaitIdleDeletion(r, []string{"a-partition-0", "a-partition-1"}, func() bool { return r.ByHand(http.MethodGet, "persistent/$T/ns", "") == "[]" })
		if broker.OlderThan("4.0") {
			// Pulsar 3.0 serves no policy of a topic without its partitions.
			s.Sweep().Fails("are made again", "its partitions were deleted")
			return
		}
		s.Sweep().Succeeds().Says("are made again", "unset → keep").Omits("asked")
		s.Sweep().Says("No changes.")
	})
	for name, options := range map[string]rig.Options{"superuser": {Broker: broker}, "tenant admin": {Broker: broker, TenantAdmin: true}} {
		t.Run(name, func(t *testing.T) {
			r := rig.With(t, options)
			others := []rig.Manifest{
				rig.Topic("a", "retentionTime: 30d"), consumeGrant("g", "a", "reader"),
				rig.Topic("subscribed", ""), rig.Kind("PulsarSubscription", cleanUp+`topic: "$T/ns/subscribed", name: s`),
			}
			s := r.Source("s").Declare(append(others, rig.Namespace(""))...)
			s.Push().Says("inactiveTopicPolicies: unset → keep (", "with its policies and grants", "4 created, 3 set")

			r.ByHand(http.MethodPut, topics+"undeclared", "")
			awaitIdleDeletion(r, []string{"a", "undeclared"}, func() bool {
				status, _ := broker.Call(t, http.MethodGet, r.Expand("/admin/v2/"+topics+"undeclared/partitions"), "")
				return status == http.StatusNotFound
			})
			r.WantReply(topics+"a/permissions", `{"reader":["consume"]}`)
			s.Sweep().Says("No changes.")

			// A producer keeps the topic while it is without its policy.
			r.Producer("$T/ns/a")
			r.ByHand(http.MethodDelete, topics+"a/inactiveTopicPolicies", "")
			s.Sweep().Says("(drift)").Wrote("POST " + topics + "a/inactiveTopicPolicies")

			s.Declare(append(others, rig.Namespace(keeps))...).Push().Wrote("POST "+ns+"/inactiveTopicPolicies", "DELETE "+topics+"a/inactiveTopicPolicies")
			s.Declare(append(others, rig.Namespace(""))...).Push().Wrote("POST "+topics+"a/inactiveTopicPolicies", "DELETE "+ns+"/inactiveTopicPolicies")
			others = others[:len(others)-1]
			s.Declare(append(others, rig.Namespace(""))...).Push().Wrote("POST "+topics+"subscribed/inactiveTopicPolicies", "DELETE "+topics+"subscribed/subscription/s")

			// A person's setting is left alone, and so is another source's.
			r.ByHand(http.MethodPost, topics+"a/inactiveTopicPolicies", `{"deleteWhileInactive":true,"inactiveTopicDeleteMode":"delete_when_no_subscriptions","maxInactiveDurationSeconds":86400}`)
			s.Apply().Wrote()
			s.Declare(append(others, rig.Namespace(""), rig.Topic("b", ""))...).Apply()
			r.Source("other").Declare(rig.Topic("b", "inactiveTopicPolicies: {deleteWhileInactive: false, maxInactiveDurationInSeconds: 9}")).Apply()
			s.Apply().Wrote()
		})
	}
}

func TestAFlagThatMovesToItsNamespaceStaysOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const on, applied = "schemaValidationEnforced: true", topics + "a/schemaValidationEnforced?applied=true"
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", on))
	s.Push()
	s.Declare(rig.Namespace(on), rig.Topic("a", "")).Push().Wrote("POST " + ns + "/schemaValidationEnforced")
	r.WantReply(applied, "true")

	s.Declare(rig.Namespace(on), rig.Topic("a", "schemaValidationEnforced: false")).Push()
	r.WantReply(applied, "false")
	s.Declare(rig.Namespace(on), rig.Topic("a", "")).Push().Says("so it follows $T/ns")
	r.WantReply(applied, "true")

	s.Declare(rig.Namespace(""), rig.Topic("a", "")).Push()
	r.WantReply(applied, "false")
}
