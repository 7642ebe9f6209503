package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func namespaceGrant(fields string) rig.Manifest {
	return rig.Kind("PulsarPermission", `resourceType: namespace, resourceName: "$T/ns", `+fields)
}

func topicGrant(topic, fields string) rig.Manifest {
	return rig.Kind("PulsarPermission", `resourceType: topic, resourceName: "$T/ns/`+topic+`", `+fields)
}

func subscriptionGrant(fields string) rig.Manifest {
	return rig.Kind("PulsarPermission", `resourceType: subscription, resourceName: "$T/ns", `+fields)
}

func TestARemovedRoleLosesItsAccess(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s")
	s.Declare(rig.Namespace(""), namespaceGrant("roles: [billing, audit], actions: [consume]")).Push()
	r.ByHand("POST", "namespaces/$T/ns/permissions/guest", `["produce"]`)

	s.Declare(rig.Namespace(""), namespaceGrant("roles: [billing], actions: [consume]")).Push().Wrote("DELETE namespaces/$T/ns/permissions/audit")
	s.Declare(rig.Namespace("")).Push().Wrote("DELETE namespaces/$T/ns/permissions/billing")
	r.WantReply("namespaces/$T/ns/permissions", `{"guest":["produce"]}`)
}

func TestAKeptGrantOutlivesItsManifest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source("s")
	s.Declare(rig.Namespace(""), namespaceGrant("roles: [billing], actions: [consume], lifecyclePolicy: KeepAfterDeletion")).Push()
	s.Declare(rig.Namespace("")).Push().Wrote()
	r.WantReply("namespaces/$T/ns/permissions", `{"billing":["consume"]}`)
}

func TestRolesStayText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const roles = `roles: ["spiffe://acme/ns:a b", "a+b%41?#[x]", subscription]`
	base := []rig.Manifest{rig.Namespace(""), rig.Topic("t", "partitions: 2")}
	s := r.Source("s").Declare(append(base,
		namespaceGrant(roles+", actions: [consume]"), topicGrant("t", roles+", actions: [produce]"), subscriptionGrant(roles+`, subscription: "a/b %41+"`))...)
	if run := s.Push(); len(run.Writes()) != 2+9 {
		t.Fatalf("writes: %q", run.Writes())
	}
	if record := r.ByHand("GET", "namespaces/$T/ns", ""); strings.Count(record, `"spiffe://acme/ns:a b"`) != 3 || !strings.Contains(record, `"a/b %41+"`) {
		t.Fatal(record)
	}
	if run := s.Declare(base...).Push(); len(run.Writes()) != 9 {
		t.Fatalf("writes: %q", run.Writes())
	}
	r.WantReply("namespaces/$T/ns/permissions", "{}")
	r.WantReply("persistent/$T/ns/t/permissions", "{}")
	r.WantReply("namespaces/$T/ns/permissions/subscription", "{}")
}

func TestASubscriptionGrantKeepsOtherRoles(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{TenantAdmin: true})
	s := r.Source("s")
	s.Declare(rig.Namespace("")).Push()
	r.ByHand("POST", "namespaces/$T/ns/permissions/subscription/triage", `["guest"]`)
	s.Declare(rig.Namespace(""), subscriptionGrant("subscription: triage, roles: [a, b]")).Push()
	s.Declare(rig.Namespace("")).Push()
	r.WantReply("namespaces/$T/ns/permissions/subscription", `{"triage":["guest"]}`)
}

func TestGrantsAreReadOnceAndCompareAsSets(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var roles, grants []string
	for i := range 3000 {
		roles, grants = append(roles, fmt.Sprint("r", i)), append(grants, fmt.Sprintf(`"r%d":["produce","consume"]`, i))
	}
	r.ByHand("PUT", "namespaces/$T/ns", `{"auth_policies":{"namespace_auth":{`+strings.Join(grants, ",")+`}}}`)
	run := r.Source("s").Declare(namespaceGrant("actions: [consume, produce, consume], roles: [" + strings.Join(roles, ", ") + "]")).Plan()
	if !run.Succeeded || run.Counts.Changes() != 0 || len(run.Managed) != 1 {
		t.Fatalf("%d requests, %+v", len(run.Managed), run.Counts)
	}
}

func TestAGrantIsNotWrittenBlind(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand("PUT", "namespaces/$T/ns", "")
	s := r.Source("s")
	s.Declare(topicGrant("missing", "roles: [a], actions: [consume]")).TryApply().Fails("topic persistent://$T/ns/missing does not exist").Wrote()

	r.Inject(proxy.Fault{Method: "GET", Path: "namespaces/$T/ns$", Body: `{"auth_policies":{}}`})
	s.Declare(namespaceGrant("roles: [a], actions: [consume]")).TryApply().Fails("not what a Pulsar broker sends").Wrote()
}

func TestBadAccessManifestsAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand("PUT", "namespaces/$T/ns", "")
	for want, m := range map[string]rig.Manifest{
		`"consume"`:                       namespaceGrant("roles: [a], actions: [consum]"),
		"the roles may do nothing":        namespaceGrant("roles: [a]"),
		"nothing is granted":              namespaceGrant("roles: [], actions: [consume]"),
		"spec.roles[1]":                   namespaceGrant(`roles: [a, " b"], actions: [consume]`),
		"although resourceType":           namespaceGrant("roles: [a], actions: [consume], subscription: s"),
		"is required when resourceType":   subscriptionGrant("roles: [a]"),
		"has no actions":                  subscriptionGrant("roles: [a], subscription: s, actions: [consume]"),
		"keeps no subscriptions":          rig.Kind("PulsarSubscription", `topic: "non-persistent://$T/ns/t", name: s`),
		"belongs to the broker":           rig.Kind("PulsarSubscription", `topic: "$T/ns/t", name: __compaction`),
		"cannot be a subscription's name": rig.Kind("PulsarSubscription", `topic: "$T/ns/t", name: ".."`),
	} {
		r.Source("s").Declare(m).TryApply().Fails("main.yaml:5", want).Wrote()
	}
}
