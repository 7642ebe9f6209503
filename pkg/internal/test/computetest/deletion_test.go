package computetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

var anchor = rig.Kind("PulsarNamespace", `name: "$T/anchor"`)

// leaveUnread gives a subscription one unread message on a topic in $T/ns.
func (b *bench) leaveUnread(topic, subscription string) {
	b.T.Helper()
	// The workload may have subscribed already.
	b.Broker.Call(b.T, http.MethodPut, b.Expand("/admin/v2/persistent/$T/ns/"+topic+"/subscription/"+subscription), "")
	producer, err := b.Client().CreateProducer(pulsar.ProducerOptions{Topic: b.Expand("$T/ns/" + topic), Schema: pulsar.NewStringSchema(nil)})
	b.must(err)
	defer producer.Close()
	_, err = producer.Send(b.T.Context(), &pulsar.ProducerMessage{Value: "unread"})
	b.must(err)
}

// setRunning starts or stops the function, and waits until it has.
func (b *bench) setRunning(verb string) {
	b.T.Helper()
	await := func(running bool) {
		b.eventually(fmt.Sprint(running), func() string {
			return fmt.Sprint(strings.Contains(b.Hand(http.MethodGet, functionPath+"/status", ""), `"running":true`))
		})
	}
	await(verb != "start")
	b.Hand(http.MethodPost, functionPath+"/"+verb, "")
	await(verb == "start")
}

// keepsSubscription demands that the function's subscription outlives it. The worker deletes
// a function's subscription before it starts the next workload, which is what this waits for.
func (b *bench) keepsSubscription() {
	b.T.Helper()
	b.source.Declare(anchor, sink(localNar)).Push()
	b.eventually("true", func() string {
		return fmt.Sprint(strings.Contains(b.Hand(http.MethodGet, sinkPath+"/status", ""), `"running":true`))
	})
	b.Holds("persistent/$T/ns/in/subscriptions", `["$T/ns/f"]`)
}

func TestTheOperatorsGroupKeepsAFunctionsSubscription(t *testing.T) {
	b := newBench(t)
	b.source.Declare(anchor, function(localJar).Operator()).Push()
	b.has(functionPath, "cleanupSubscription", "false")
	b.setRunning("stop")
	b.leaveUnread("in", "$T%252Fns%252Ff")
	b.source.Declare(anchor).Push().Wrote("DELETE " + functionPath)
	b.keepsSubscription()
}

func TestAFunctionsBacklogBlocksItsDeletion(t *testing.T) {
	b := newBench(t)
	b.source.Declare(anchor, function(localJar)).Push()
	b.setRunning("stop")
	b.leaveUnread("in", "$T%252Fns%252Ff")

	b.source.Declare(anchor).TryPush().Fails(`subscription "$T/ns/f" has unread messages on persistent://$T/ns/in`, "cleanupSubscription: false").Wrote()
	heal := b.Inject(proxy.Fault{Path: "$T/ns/in/stats", Status: http.StatusForbidden})
	b.source.TryPush().Fails("could not be read").Wrote()
	heal()

	// The worker accepts the update of a stopped function, and would still delete its subscription.
	b.source.Declare(anchor, function(localJar+"cleanupSubscription: false")).Push().Wrote("PUT " + functionPath)
	b.source.Declare(anchor).TryPush().Fails("has unread messages", "start the function").Wrote()
	b.setRunning("start")
	b.source.Push().Wrote("DELETE " + functionPath)
	b.keepsSubscription()
}

func TestASinksBacklogAnywhereInItsPatternsNamespaceBlocksItsDeletion(t *testing.T) {
	b := newBench(t)
	declared := sink(localNar + `topicsPattern: "persistent://$T/ns/more-.*", sourceSubscriptionName: archive`)
	b.source.Declare(anchor, declared).Push()
	b.Hand(http.MethodPut, "persistent/$T/ns/other/partitions", "2")
	b.leaveUnread("other", "archive")

	b.source.Declare(anchor).TryPush().Fails(`subscription "archive" has unread messages on persistent://$T/ns/other`).Wrote()
	b.source.Declare(anchor, declared.Annotated(`pulsync.io/force-delete: "true"`)).Push().Wrote()
	b.source.Declare(anchor).Push().Wrote("DELETE " + sinkPath)
}
