package acceptance

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const (
	keptForEver    = `retentionTime: "-1", retentionSize: "-1"`
	forceDelete    = `pulsync.io/force-delete: "true"`
	noSubscription = "it stores messages and has no subscription"
)

// publishThree sends three messages with different keys, and disconnects.
func publishThree(r *rig.Rig, topic string) {
	r.T.Helper()
	producer := r.Producer("$T/ns/" + topic)
	defer producer.Close()
	for i := range 3 {
		if _, err := producer.Send(r.T.Context(), &pulsar.ProducerMessage{Key: fmt.Sprint(i), Payload: []byte("order")}); err != nil {
			r.T.Fatal(err)
		}
	}
}

func TestMessagesWithoutASubscriptionBlockADeletion(t *testing.T) {
	for name, c := range map[string]struct{ fields, publishTo string }{
		"kept by retention":     {keptForEver, "a"},
		"not trimmed yet":       {"", "a"},
		"on the last partition": {"partitions: 3, " + keptForEver, "a-partition-2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.With(t, rig.Options{TenantAdmin: true})
			topic := rig.Topic("a", cleanUp+c.fields)
			s := r.Source("s").Declare(anchor, rig.Namespace(cleanUp), topic)
			s.Push()
			publishThree(r, c.publishTo)

			run := s.Declare(anchor).TryPush().Fails(noSubscription, "main.yaml", forceDelete, "blocked: topic persistent://$T/ns/a was not deleted").Wrote()
			if use := run.Outcome.Runs[0].Resources[0].Live.Blockers; use.Messages != 3 || use.Bytes == 0 || len(run.Approvals) > 0 {
				t.Errorf("want 3 messages that no approval gives up, got %+v:\n%s", use, run)
			}
			s.Declare(anchor, rig.Namespace(cleanUp), topic.Annotated(forceDelete)).Push().Wrote()
			s.Declare(anchor, rig.Namespace(cleanUp)).Push().Says("1 deleted")
		})
	}
}

func TestWhatCompactionKeepsBlocksADeletion(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(anchor, rig.Topic("a", cleanUp))
	s.Push()
	publishThree(r, "a")
	r.Compact(topics + "a")
	// Loading the topic again trims all but the compacted ledger.
	r.ByHand(http.MethodPut, topics+"a/unload", "")
	s.Declare(anchor).TryPush().Fails(noSubscription).Wrote()
}

func TestADrainedTopicIsDeletedWithItsSubscription(t *testing.T) {
	r := withNamespace(t, rig.Options{TenantAdmin: true})
	s := r.Source("s").Declare(anchor, rig.Topic("a", cleanUp), subscriptionTo("a", cleanUp+"name: billing"))
	s.Push()
	publishThree(r, "a")
	r.ByHand(http.MethodPost, topics+"a/subscription/billing/skip_all", "")
	s.Declare(anchor).Push().Says("2 deleted")
}

func TestRetainedAcknowledgedMessagesNeedApproval(t *testing.T) {
	for name, c := range map[string]struct{ namespace, topic string }{
		"by the topic":       {"", keptForEver},
		"by its namespace":   {keptForEver, ""},
		"by a global policy": {"", "global: {" + keptForEver + "}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.With(t, rig.Options{TenantAdmin: true})
			namespace, topic := rig.Namespace(c.namespace), rig.Topic("a", cleanUp+c.topic)
			s := r.Source("s").Declare(namespace, topic, rig.Topic("empty", cleanUp+c.topic))
			if name == "by a global policy" && lacksGlobalPolicies(r, s) {
				return
			}
			s.Push()
			publishThree(r, "a")
			// To the broker, a subscription that starts after the messages has acknowledged them.
			s.Declare(namespace, topic, subscriptionTo("a", cleanUp+"name: late")).Push().Says("1 deleted")

			s.Declare(namespace).TryPush().Fails("retention keeps its acknowledged messages", "--approve").Wrote()
			s.Approve().Push().Says("2 deleted")
		})
	}
}

func TestMessagesThatArriveAfterThePlanBlockADeletion(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(anchor, rig.Topic("a", cleanUp+keptForEver))
	s.Push()
	r.Inject(proxy.Fault{Path: "$T/ns/a/stats", Skip: 1, Times: 1, Before: func(proxy.Request) { publishThree(r, "a") }})
	s.Declare(anchor).TryPush().Fails(noSubscription).Wrote()
	r.Inject(proxy.Fault{Path: "$T/ns/a/internalStats", Status: http.StatusForbidden})
	s.TryPush().Fails("could not be read").Wrote()
}
