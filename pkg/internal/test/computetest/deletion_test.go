package computetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// anchor keeps a source from becoming empty when its workload is removed.
var anchor = rig.Kind("PulsarNamespace", `name: "$T/anchor"`)

// leaveUnread gives a subscription one unread message on a topic in $T/ns.
func (f *fixture) leaveUnread(topic, subscription string) {
	f.T.Helper()
	// The workload may have subscribed already.
	f.Broker.Call(f.T, http.MethodPut, f.Expand("/admin/v2/persistent/$T/ns/"+topic+"/subscription/"+subscription), "")
	producer, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: f.Expand("$T/ns/" + topic), Schema: pulsar.NewStringSchema(nil)})
	must.NoError(f.T, err)
	defer producer.Close()
	_, err = producer.Send(f.T.Context(), &pulsar.ProducerMessage{Value: "unread"})
	must.NoError(f.T, err)
}

// setRunning starts or stops the function, and waits until it has.
func (f *fixture) setRunning(verb string) {
	f.T.Helper()
	waitUntil := func(running bool) {
		f.eventually(fmt.Sprint(running), func() string {
			return fmt.Sprint(strings.Contains(f.ByHand(http.MethodGet, functionPath+"/status", ""), `"running":true`))
		})
	}
	waitUntil(verb != "start")
	f.ByHand(http.MethodPost, functionPath+"/"+verb, "")
	waitUntil(verb == "start")
}

// keepsSubscription checks that the function's subscription outlives it. The worker deletes
// a function's subscription before it starts the next workload, which is what this waits for.
func (f *fixture) keepsSubscription() {
	f.T.Helper()
	f.source.Declare(anchor, sink(localNar)).Push()
	f.eventually("true", func() string {
		return fmt.Sprint(strings.Contains(f.ByHand(http.MethodGet, sinkPath+"/status", ""), `"running":true`))
	})
	f.WantReply("persistent/$T/ns/in/subscriptions", `["$T/ns/f"]`)
}

func TestTheOperatorsGroupKeepsAFunctionsSubscription(t *testing.T) {
	f := newFixture(t)
	f.source.Declare(anchor, function(localJar).Operator()).Push()
	f.wantField(functionPath, "cleanupSubscription", "false")
	f.setRunning("stop")
	f.leaveUnread("in", "$T%252Fns%252Ff")
	f.source.Declare(anchor).Push().Wrote("DELETE " + functionPath)
	f.keepsSubscription()
}

func TestAFunctionsBacklogBlocksItsDeletion(t *testing.T) {
	f := newFixture(t)
	f.source.Declare(anchor, function(localJar)).Push()
	f.setRunning("stop")
	f.leaveUnread("in", "$T%252Fns%252Ff")

	f.source.Declare(anchor).TryPush().Fails(`subscription "$T/ns/f" has unread messages on persistent://$T/ns/in`, "cleanupSubscription: false").Wrote()
	removeFault := f.Inject(proxy.Fault{Path: "$T/ns/in/stats", Status: http.StatusForbidden})
	f.source.TryPush().Fails("could not be read").Wrote()
	removeFault()

	// The worker accepts the update of a stopped function, and would still delete its subscription.
	f.source.Declare(anchor, function(localJar+"cleanupSubscription: false")).Push().Wrote("PUT " + functionPath)
	f.source.Declare(anchor).TryPush().Fails("has unread messages", "start the function").Wrote()
	f.setRunning("start")
	f.source.Push().Wrote("DELETE " + functionPath)
	f.keepsSubscription()
}

func TestASinksBacklogAnywhereInItsPatternsNamespaceBlocksItsDeletion(t *testing.T) {
	f := newFixture(t)
	declared := sink(localNar + `topicsPattern: "persistent://$T/ns/more-.*", sourceSubscriptionName: archive`)
	f.source.Declare(anchor, declared).Push()
	f.ByHand(http.MethodPut, "persistent/$T/ns/other/partitions", "2")
	f.leaveUnread("other", "archive")

	f.source.Declare(anchor).TryPush().Fails(`subscription "archive" has unread messages on persistent://$T/ns/other`).Wrote()
	f.source.Declare(anchor, declared.Annotated(`pulsync.io/force-delete: "true"`)).Push().Wrote()
	f.source.Declare(anchor).Push().Wrote("DELETE " + sinkPath)
}
