package crashtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const smallQuota = 1024

// stuckSubscriber returns a source whose outcomes have a connected subscriber that is further behind than smallQuota.
func stuckSubscriber(r *rig.Rig) *rig.Source {
	source := r.Source(sourceName)
	source.Declare(withTTL(1)).Push()
	consumer, err := r.Client().Subscribe(pulsar.ConsumerOptions{
		Topic: r.System() + "/outcomes", SubscriptionName: "stuck", SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
	})
	must.NoError(r.T, err)
	r.T.Cleanup(consumer.Close)

	var stats struct{ BacklogSize int }
	must.NoError(r.T, json.Unmarshal([]byte(r.ByHand(http.MethodGet, outcomesPath(r)+"/stats", "")), &stats))
	if stats.BacklogSize <= smallQuota {
		r.T.Fatalf("the backlog is %d bytes, want more than %d", stats.BacklogSize, smallQuota)
	}
	return source
}

// stuckBacklog counts the messages that the subscriber has yet to acknowledge.
func stuckBacklog(r *rig.Rig) int {
	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}
	must.NoError(r.T, json.Unmarshal([]byte(r.ByHand(http.MethodGet, outcomesPath(r)+"/stats", "")), &stats))
	return stats.Subscriptions["stuck"].MsgBacklog
}

func setQuota(r *rig.Rig, path, policy string) {
	r.ByHand(http.MethodPost, path+"/backlogQuota", fmt.Sprintf(`{"limitSize":%d,"limitTime":-1,"policy":%q}`, smallQuota, policy))
	must.Eventually(r.T, "the quota", func() bool {
		return strings.Contains(r.ByHand(http.MethodGet, path+"/backlogQuotaMap", ""), fmt.Sprint(`"limitSize":`, smallQuota))
	})
}

func TestASubscriberThatNeverAcknowledgesBlocksNoRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source := stuckSubscriber(r)
	events := len(r.Events())
	var quotas map[string]struct{ Policy string }
	must.NoError(t, json.Unmarshal([]byte(r.ByHand(http.MethodGet, outcomesPath(r)+"/backlogQuotaMap", "")), &quotas))
	// The topic's own quota, lowered and otherwise as pulsync set it, must override one on the namespace that blocks.
	setQuota(r, outcomesPath(r), quotas["destination_storage"].Policy)
	setQuota(r, "namespaces/"+r.System(), "producer_exception")

	source.Declare(withTTL(2)).Push()
	source.Declare(withTTL(3)).Push()
	wantChanges(r, events, "policy.set $T/ns messageTTL 1>2", "policy.set $T/ns messageTTL 2>3")
	if !testbed.Soak() {
		return
	}

	// The broker checks quotas once a minute.
	behind := stuckBacklog(r)
	must.Eventually(t, "the eviction", func() bool { return stuckBacklog(r) < behind })
	events = len(r.Events())
	source.Declare(withTTL(4)).Push()
	wantChanges(r, events, "policy.set $T/ns messageTTL 3>4")
}

func TestEventsThatAQuotaRefusedFollowOnceASweepRestoresIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source := stuckSubscriber(r)
	events := len(r.Events())
	setQuota(r, outcomesPath(r), "producer_exception")

	source.Declare(withTTL(2)).TryPush().Fails("publish outcomes", "puts back the quota").Omits("binary port").Wrote("POST " + ttlPath)
	wantChanges(r, events)
	if run := source.Sweep().Wrote(); !run.Succeeded {
		t.Fatalf("the sweep failed:\n%s", run)
	}
	wantChanges(r, events, "policy.set $T/ns messageTTL 1>2")
}
