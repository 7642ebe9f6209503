package faulttest

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestACreationThatAProxySwallowedIsNotOurs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand(http.MethodPut, ns, "")
	stopFault := r.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/(ns/a|other)$", Status: http.StatusOK})
	s := r.Source("s").Declare(rig.Topic("a", "maxProducers: 1"), rig.Kind("PulsarNamespace", `name: "$T/other", messageTTL: 1h`))
	if run := s.TryPush().Fails(); run.Counts.Created != 0 {
		t.Fatalf("what does not exist is said to be created:\n%s", run)
	}
	stopFault()
	s.TryPush().Says("Applied: 2 created, 2 set.")
}

func TestAnEmptyReplyDoesNotEraseASubscriptionsProperties(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand(http.MethodPut, ns, "")
	r.ByHand(http.MethodPut, kept, "")
	r.ByHand(http.MethodPut, subs+"kept", "")
	r.ByHand(http.MethodPut, subs+"kept/properties", `{"guest":"x"}`)
	r.Inject(proxy.Fault{Method: http.MethodGet, Path: "kept/properties$", Skip: 1, Times: 1, Status: http.StatusOK})
	r.Source("s").Declare(subscription("name: kept, properties: {ours: x}")).TryPush().Wrote().Fails("not what a Pulsar broker sends")
	r.WantReply(subs+"kept/properties", `{"guest":"x"}`)
}
