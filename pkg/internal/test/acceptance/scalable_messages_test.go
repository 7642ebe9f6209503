package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// scalableClient returns a function that gives a command to the Java client. The command's second word is a topic in $T/ns.
func scalableClient(r *rig.Rig, role string) func(command string) {
	client := javacode.StartScalableClient(r.T, r.Broker, role)
	return func(command string) {
		r.T.Helper()
		client.Do(r.Expand(strings.Replace(command, " ", " topic://$T/ns/", 1)))
	}
}

func awaitScalableStats(r *rig.Rig, topic, text string) {
	r.T.Helper()
	must.Eventually(r.T, text+" in the statistics", func() bool { return strings.Contains(r.ByHand(http.MethodGet, scalables+topic+"/stats", ""), text) })
}

const fixedLayout = "autoScalePolicy: {enabled: false}, "

func TestMessagesAndClientsBlockTheDeletionOfAScalableTopicAndItsSubscription(t *testing.T) {
	r, s := policyRig(t)
	if lacksScalableTopics(r) {
		return
	}
	do := scalableClient(r, testbed.Superuser)
	topic, work := scalable("a", cleanUp+fixedLayout+"initialSegments: 2"), scalableSubscription("a", cleanUp+"name: work, type: QUEUE")
	s.Declare(anchor, topic).Push()

	do("send a 20")
	s.Declare(anchor).TryPush().Fails("it stores messages that no subscription has read", forceDelete).Wrote()

	// After the splits, the backlog is only on sealed segments.
	s.Declare(anchor, topic, work).Push()
	r.ByHand(http.MethodPost, scalables+"a/split/0", "")
	r.ByHand(http.MethodPost, scalables+"a/split/1", "")
	s.Declare(anchor, topic).TryPush().Fails(`subscription "work" has unread messages`).Wrote()
	s.Declare(anchor).TryPush().Fails(`subscription "work" has unread messages`).Wrote()

	do("producer a")
	do("drain a work 21")
	awaitScalableStats(r, "a", `"work":{"type":"QUEUE","msgBacklog":0,`)
	do("close")
	s.Declare(anchor).Plan().Fails("it has a connected producer")
	do("disconnect")
	for _, consumer := range []string{"queue", "stream"} {
		do(consumer + " a work")
		s.Declare(anchor, topic).TryPush().Fails(`subscription "work" has a connected consumer`).Wrote()
		do("disconnect")
	}
	s.Declare(anchor).Plan().Succeeds().Says("2 to delete")

	heal := r.Inject(proxy.Fault{Path: "segments/1/stats", Status: http.StatusForbidden})
	s.Declare(anchor).TryPush().Fails("not deleted, because it could not be read").Wrote()
	heal()

	r.ByHand(http.MethodPost, ns+"/retention", `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`)
	s.TryPush().Fails("retention keeps its acknowledged messages", "Ki of stored messages").Wrote()
	s.Approve().Push().Wrote("DELETE "+scalables+"a/subscriptions/work", "DELETE "+scalables+"a")

	// The broker itself asks no questions, so a forced deletion must say what it takes.
	forced := scalable("forced", cleanUp).Annotated(forceDelete)
	s.Declare(anchor, forced).Push()
	r.ByHand(http.MethodPut, scalables+"forced/subscriptions/theirs", "")
	do("send forced 5")
	s.Declare(anchor).Push().Says("discards about 5 unread messages").Wrote("DELETE " + scalables + "forced?force=true")
}

func TestMessagesThatArriveAfterThePlanKeepAScalableTopic(t *testing.T) {
	r, s := policyRig(t)
	if lacksScalableTopics(r) {
		return
	}
	do := scalableClient(r, testbed.Superuser)
	s.Declare(anchor, scalable("a", cleanUp)).Push()
	empty := r.ByHand(http.MethodGet, scalables+"a/segments/0/stats", "")
	do("send a 1")
	r.Inject(proxy.Fault{Path: "segments/0/stats", Body: empty, Times: 1})
	s.Declare(anchor).TryPush().Fails("it stores messages that no subscription has read").Wrote()
}

func TestANamespacesLimitsAreJudgedOnItsScalableTopics(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace(keptForEver))
	if s.Push(); lacksScalableTopics(r) {
		return
	}
	grant := rig.Kind("PulsarPermission", `resourceType: topic, resourceName: "topic://$T/ns/a", roles: [app], actions: [produce, consume]`)
	// No manifest declares the topic.
	r.ByHand(http.MethodPut, scalables+"a", "")
	r.ByHand(http.MethodPut, scalables+"a/subscriptions/work?type=QUEUE", "")
	with := func(fields string) *rig.Source { return s.Declare(rig.Namespace(fields), grant) }
	with(keptForEver).Push()
	with(keptForEver + ", messageTTL: 1s").Plan().Succeeds().Says("discards nothing now")

	do := scalableClient(r, "app")
	do("send a 20")
	do("producer a")
	const unknown = "may discard messages: topic://$T/ns/a stores messages"
	const quota = keptForEver + ", backlogQuotaLimitSize: 1Ki, backlogQuotaRetentionPolicy: "
	with(keptForEver + ", messageTTL: 1s").TryPush().Fails(unknown).Wrote()
	with("retentionTime: 1m").TryPush().Fails(unknown).Wrote()
	with(quota + "consumer_backlog_eviction").Plan().Fails(unknown)
	// No message is older than its segment.
	with("retentionTime: 1d, messageTTL: 1d").Plan().Succeeds().Says("discards nothing now")
	with(quota + "producer_exception").Plan().Says("blocks 1 producer now: topic://$T/ns/a has a backlog of 22Ki (subscription work)")
	s.Declare(rig.Namespace(keptForEver)).Plan().Says("disconnects up to 1 producer now")

	heal := r.Inject(proxy.Fault{Path: "scalable/$T/ns$", Status: http.StatusNotFound})
	with(keptForEver + ", messageTTL: 1d").Plan().Fails("may discard messages")
	heal()

	// The namespace's TTL does reach the segments. The broker expires messages at each write of it, so the test need not wait for a periodic check.
	with(keptForEver + ", messageTTL: 1s").Approve().Push()
	must.Eventually(t, "the backlog to expire", func() bool {
		r.ByHand(http.MethodPost, ns+"/messageTTL", "1")
		return strings.Contains(r.ByHand(http.MethodGet, scalables+"a/stats", ""), `"work":{"type":"QUEUE","msgBacklog":0,`)
	})
}
