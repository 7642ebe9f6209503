package acceptance

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestBundlesCannotBeEditedButMayBeSplit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace("bundles: 2"))
	s.Push()
	s.Declare(rig.Namespace("bundles: 3, maxProducersPerTopic: 1")).TryPush().Fails("this one has 2; write 2").Wrote("POST " + ns + "/maxProducersPerTopic")
	s.Sweep().Fails("this one has 2")
	s.Declare(rig.Namespace("bundles: 1")).TryPush().Fails("this one has 2")
	r.Source("new").Declare(rig.Namespace("bundles: 16")).Plan().Fails("this one has 2")

	r.ByHand(http.MethodPut, ns+"/0x00000000_0x80000000/split", "")
	s.Declare(rig.Namespace("bundles: 2")).Apply().Wrote()
	s.Declare(rig.Namespace("bundles: 3")).Push().Wrote()
}

func TestAnInitialPositionThatIsAddedLaterFails(t *testing.T) {
	r, s := policyRig(t)
	declare := func(fields string) *rig.Source {
		return s.Declare(rig.Topic("a", ""), subscriptionTo("a", "name: s, "+fields))
	}
	declare("").Push()
	declare("initialPosition: Earliest").TryPush().Fails("applies only when a subscription is created").Wrote()
	s.Sweep().Fails("reset-cursor")
	declare("initialPosition: Latest").Push().Wrote()

	r.ByHand(http.MethodDelete, topics+"a/subscription/s", "")
	declare("initialPosition: Earliest").Push().Wrote("PUT " + topics + "a/subscription/s")
}

func TestAZeroInOffloadPoliciesIsNotTheDefault(t *testing.T) {
	r, s := policyRig(t)
	r.ByHand(http.MethodPost, ns+"/offloadPolicies", `{"managedLedgerOffloadDriver":"filesystem","managedLedgerOffloadPrefetchRounds":0}`)
	s.Declare(rig.Namespace("offloadPolicies: {managedLedgerOffloadDriver: filesystem, managedLedgerOffloadPrefetchRounds: 0}")).Apply().Wrote()
	s.Declare(rig.Namespace("offloadPolicies: {managedLedgerOffloadDriver: filesystem}")).Apply().Wrote("POST " + ns + "/offloadPolicies")
}

func TestATopicsFalseOverridesItsNamespacesPause(t *testing.T) {
	const flag = "dispatcherPauseOnAckStatePersistent"
	r, s := policyRig(t)
	if r.Broker.TopicPoliciesLag() {
		// Pulsar 3.0 has no such policy.
		return
	}
	r.ByHand(http.MethodPost, ns+"/"+flag, "")
	r.ByHand(http.MethodPut, topics+"a", "")
	s.Declare(rig.Topic("a", flag+": false")).Apply().Wrote("POST "+topics+"a/"+flag, "DELETE "+topics+"a/"+flag)
	stored := r.Bulk().Namespace(t.Context(), r.Expand("$T/ns"), 1).Topic(r.Expand("persistent://$T/ns/a"))
	if got := string(stored.Local[flag+"Enabled"]); got != "false" {
		t.Errorf("the broker stores %q, want false", got)
	}
}
