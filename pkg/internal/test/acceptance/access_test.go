package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// consumeGrant lets roles consume from the namespace $T/ns, or from a topic in it.
func consumeGrant(name, topic string, roles ...string) rig.Manifest {
	target := `resourceType: namespace, resourceName: "$T/ns"`
	if topic != "" {
		target = `resourceType: topic, resourceName: "$T/ns/` + topic + `"`
	}
	return rig.Kind("PulsarPermission", target+", actions: [consume], roles: ["+strings.Join(roles, ", ")+"]").Named(name)
}

func TestRevocationsHaveTheBudget(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	var roles []string
	for i := range 24 {
		roles = append(roles, fmt.Sprint("r", i))
	}
	s := r.Source("s").Declare(anchor, consumeGrant("readers", "", roles...))
	s.Push()
	s.Declare(anchor, consumeGrant("readers", "", roles[:12]...)).Push().Says("12 removed")
	s.Declare(anchor).TryPush().Fails("12 revocations are pending, and the budget is 10").Wrote()
	s.Approve().Push().Says("12 removed")
	r.WantReply(ns+"/permissions", "{}")

	for _, role := range roles[:11] {
		r.ByHand(http.MethodPost, ns+"/permissions/"+role, `["produce"]`)
	}
	s.Declare(anchor, rig.Namespace("").Annotated("pulsync.io/mode: authoritative")).TryPush().Fails("11 revocations are pending").Wrote()
}

func TestAGrantWaitsAsLongAsItsTopicsDeletion(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(anchor, rig.Topic("a", cleanUp), consumeGrant("topic", "a", "drainer"), consumeGrant("namespace", "", "auditor"))
	s.Push()
	withBacklog(r, "a")
	s.Declare(anchor).TryPush().Fails("the grant stays until topic persistent://$T/ns/a is deleted").Wrote()

	r.ByHand(http.MethodPost, topics+"a/subscription/billing/skip_all", "")
	heal := r.Inject(proxy.Fault{Method: http.MethodDelete, Path: "$T/ns/a$", Status: http.StatusForbidden})
	s.TryPush().Fails("the grant stays until").Wrote("DELETE " + topics + "a")
	r.WantReply(topics+"a/permissions", `{"auditor":["consume"],"drainer":["consume"]}`)
	heal()
	s.Push().Says("2 removed, 1 deleted")
	r.WantReply(ns+"/permissions", "{}")
}

func TestAStrayGrantIsRevokedByTheRetry(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.ByHand(http.MethodPost, ns+"/permissions/stray", `["produce"]`)
	s := r.Source("s").Declare(rig.Namespace("").Annotated("pulsync.io/mode: authoritative"))
	s.File("broken.yaml", rig.YAML(rig.Topic("b", "maxProducers: many"))).TryPush().Fails("grant[stray] is not removed, because the source has errors").Wrote()
	heal := r.Inject(proxy.Fault{Method: http.MethodDelete, Path: "permissions/stray", Status: http.StatusForbidden})
	s.File("broken.yaml", "").TryPush().Fails("grant[stray]")
	heal()
	s.Push().Wrote("DELETE " + ns + "/permissions/stray")
}

func TestASourceDoesNotChangeWhatAnotherMade(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Source("first").Declare(rig.Namespace(""), rig.Topic("a", "")).Push()
	r.ByHand(http.MethodPut, topics+"by-a-client", "")
	second := r.Source("second")
	second.Job.Local = false
	for _, intrusion := range []rig.Manifest{
		consumeGrant("g", "", "me"), consumeGrant("g", "a", "me"), consumeGrant("g", "by-a-client", "me"),
		rig.Topic("a", "maxProducers: 1"), rig.Namespace("maxProducersPerTopic: 1"),
		rig.Topic("a", "").Annotated(`pulsync.io/adopt: "true"`),
	} {
		for range 2 {
			second.Declare(anchor, intrusion).Plan().Fails(`changes what source "first" created or adopted`, "(in main.yaml)")
			if writes := second.TryPush().Fails("--approve").Writes(); strings.Contains(fmt.Sprint(writes), "$T/ns") {
				t.Fatalf("wrote %v", writes)
			}
		}
	}

	own := []rig.Manifest{anchor, rig.Topic("b", "maxProducers: 1"), consumeGrant("own", "b", "me"), rig.Kind("PulsarSubscription", `topic: "$T/ns/a", name: mine`)}
	second.Declare(own...).Push()
	second.Declare(append(own, consumeGrant("g", "", "me"))...).Approve().Push().Wrote("POST " + ns + "/permissions/me")
	second.Job.Source.Scope.Tenants = []string{r.Tenant}
	second.Declare(append(own, consumeGrant("g", "", "me", "you"))...).Push().Wrote("POST " + ns + "/permissions/you")
}

func TestASlipInAPermissionTakesNoAccessAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Tenant("adminRoles: [$T-admin, b]"), rig.Namespace(""), consumeGrant("g", "", "r1", "r2").Operator())
	s.Push()
	for _, roles := range []string{"r1 - r2", `"r1, r2"`, "r1 r2"} {
		s.Declare(rig.Tenant(`adminRoles: ["$T-admin, b"]`), rig.Namespace(""), consumeGrant("g", "", roles).Operator()).TryPush().
			Fails("check the commas and the indentation", "grant[r1]: [consume] → unset", "grant[r2]: [consume] → unset").Wrote()
	}
	misspelt := consumeGrant("g", "", "r1", "r2").Operator()
	misspelt.Spec = strings.Replace(misspelt.Spec, "actions", "action", 1)
	s.Declare(rig.Tenant("adminRoles: [$T-admin, b]"), rig.Namespace(""), misspelt).TryPush().Fails("no action is taken from the role").Wrote()
}

func TestPermissionsThatShareANameAreToldApartByTheirFiles(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	kept := consumeGrant("g", "", "kept", "struck")
	kept.Spec += ", lifecyclePolicy: KeepAfterDeletion"
	s := r.Source("s").Declare(consumeGrant("g", "", "stays")).File("other.yaml", rig.YAML(kept))
	s.Push()
	kept.Spec = strings.Replace(kept.Spec, ", struck", "", 1)
	s.File("other.yaml", "").File("moved.yaml", rig.YAML(kept)).Push().Wrote("DELETE " + ns + "/permissions/struck")
	s.File("moved.yaml", "").Push().Says("1 released").Wrote()
}
