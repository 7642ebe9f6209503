package acceptance

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func excluding(paths string, m rig.Manifest) rig.Manifest {
	return m.Annotated("pulsync.io/exclude: '" + paths + "'")
}

func TestAnExcludedPathIsSetOnceAndLeftAlone(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s, limit := r.Source("s"), topics+"a/maxProducers"
	s.Declare(excluding("spec.maxProducers", rig.Topic("a", "maxProducers: 1"))).Apply()
	r.WantReply(limit, "1")
	r.ByHand(http.MethodPost, limit, "7")
	s.Declare(excluding("spec.maxProducers", rig.Topic("a", "maxProducers: 2"))).Apply().Wrote()
	r.ByHand(http.MethodDelete, limit, "")
	if run := s.Apply().Wrote(); len(run.Managed.Under("maxProducers")) > 0 {
		t.Error("a request was spent on a seeded policy")
	}
	r.ByHand(http.MethodDelete, topics+"a", "")
	s.Apply().Wrote("PUT "+topics+"a", "POST "+limit)
	s.Declare(rig.Topic("a", "maxProducers: 3")).Push().Wrote("POST " + limit)
}

func TestAnExcludedPartKeepsItsLiveValue(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s")
	declare := func(fields string) *rig.Source {
		return s.Declare(excluding("spec.messageTTL, spec.retentionSize", rig.Namespace(fields)))
	}
	declare("retentionTime: 1d, retentionSize: 1Gi, messageTTL: 1h").Apply()
	r.ByHand(http.MethodPost, ns+"/retention", `{"retentionTimeInMinutes":1440,"retentionSizeInMB":5120}`)
	s.Apply().Wrote()
	declare("retentionTime: 2d, retentionSize: 2Gi").Push().Says("retention: 1d, 5Gi → 2d, 5Gi").Wrote("POST " + ns + "/retention")
	declare("").Push().Wrote()
	r.WantReply(ns+"/retention", `{"retentionTimeInMinutes":2880,"retentionSizeInMB":5120}`)
	r.WantReply(ns+"/messageTTL", "3600")
}

func TestKeysWithDotsCanBeExcluded(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s")
	s.Declare(rig.Namespace("properties: {a.b: one, a: one}")).Apply()
	s.Declare(excluding(`spec.properties["a.b"]`, rig.Namespace("properties: {a.b: two, a: two}"))).Apply()
	r.WantReply(ns+"/property/a.b", "one")
	r.WantReply(ns+"/property/a", "two")
}

func TestExclusionBeatsEveryMode(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.ByHand(http.MethodPost, antiAffinity, "g")
	r.ByHand(http.MethodPut, ns+"/property/k/v", "")
	r.Source("a").Declare(excluding("spec.antiAffinityGroup", rig.Namespace("").Operator())).Apply().Wrote()
	r.Source("b").Declare(rig.Namespace("").Annotated("pulsync.io/mode: authoritative, pulsync.io/exclude: 'spec.antiAffinityGroup spec.properties'")).Apply().Wrote()
}

func TestAPathThatMatchesNoFieldIsAnError(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	for paths, want := range map[string]string{
		"spec.messageTtl":               `spec.messageTtl matches no field; did you mean "messageTTL"?`,
		"messageTTL":                    "write spec.messageTTL",
		"spec.name":                     "is not a policy",
		"spec.messageTTL.x":             "is not a policy",
		"spec.inactiveTopicPolicies.no": "matches no field",
		"spec.replicationClusters[0]":   "a list is excluded whole",
	} {
		r.Source("s").Declare(excluding(paths, rig.Namespace("messageTTL: 1h"))).TryApply().Fails("main.yaml:4: metadata.annotations.pulsync.io/exclude", want).Wrote()
	}
}

func TestModeAuthoritativeClaimsEverything(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.ByHand(http.MethodPut, topics+"a", "")
	for path, body := range map[string]string{
		ns + "/deduplication": "true", ns + "/permissions/stray": `["consume"]`, topics + "a/maxProducers": "3", topics + "a/permissions/stray": `["produce"]`,
	} {
		r.ByHand(http.MethodPost, path, body)
	}
	grant := func(role string) rig.Manifest {
		return rig.Kind("PulsarPermission", `resourceType: namespace, resourceName: "$T/ns", actions: [produce], roles: [`+role+`]`)
	}
	r.Source("other").Declare(rig.Namespace("messageTTL: 1h"), grant("theirs")).Apply()
	const mode = "pulsync.io/mode: authoritative"
	s := r.Source("s").Declare(rig.Namespace("").Annotated(mode), grant("ours"))
	s.Apply().WroteInAnyOrder("DELETE "+ns+"/deduplication", "POST "+ns+"/permissions/ours", "DELETE "+ns+"/permissions/stray")
	s.Declare(rig.Namespace("").Annotated(mode), grant("ours"), rig.Topic("a", "").Annotated(mode)).Apply().
		Wrote("DELETE "+topics+"a/maxProducers", "DELETE "+topics+"a/permissions/stray")
}
