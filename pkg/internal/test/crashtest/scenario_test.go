package crashtest

import (
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const cleanUp = "lifecyclePolicy: CleanUpAfterDeletion, "

// scenario is a run to disturb. The run applies target to a cluster on which prepare has been applied.
type scenario struct {
	prepare []rig.Manifest
	// alwaysWanted are the changes that must be announced whether the next run declares target or withoutPolicies.
	alwaysWanted []string
	// policies are those that the run sets.
	policies []setting
	// extraTopics is how many more topics the run creates, with a policy each.
	extraTopics int
}

func (s scenario) declareExtraTopics(source *rig.Source, fields string) *rig.Source {
	var topics []rig.Manifest
	for i := range s.extraTopics {
		topics = append(topics, rig.Topic(fmt.Sprint("crowd", i), fields))
	}
	return source.File("crowd.yaml", rig.YAML(topics...))
}

// wantedChanges are the changes that must have been announced once a run has followed the disturbed one.
func (s scenario) wantedChanges() []string {
	want := slices.Clone(s.alwaysWanted)
	for i := range s.extraTopics {
		topic := fmt.Sprint("$T/ns/crowd", i)
		want = append(want, "resource.created "+topic, setting{topic + " maxConsumers", "", "1"}.set())
	}
	return want
}

// setting is a policy's values, as JSON, before and after the run.
type setting struct{ name, before, after string }

func (s setting) set() string { return "policy.set " + s.name + " " + s.before + ">" + s.after }

func (s setting) removed(value string) string { return "policy.removed " + s.name + " " + value + ">" }

func otherNamespace(fields string) rig.Manifest {
	return rig.Kind("PulsarNamespace", `name: "$T/other", `+cleanUp+fields)
}

var (
	// The other namespace's policy is sent in the request that creates it. The topic's policy needs a request of its own.
	target = []rig.Manifest{rig.Namespace("messageTTL: 2h"), rig.Topic("new", cleanUp+"maxProducers: 1"), otherNamespace("messageTTL: 1m")}
	// withoutPolicies is target without its policies.
	withoutPolicies = []rig.Manifest{rig.Namespace(""), rig.Topic("new", cleanUp), otherNamespace("")}

	// everyAction creates, changes, removes, releases and deletes.
	everyAction = scenario{
		prepare: []rig.Manifest{rig.Namespace("messageTTL: 1h, deduplication: true"), rig.Topic("old", cleanUp), rig.Topic("kept", "")},
		alwaysWanted: []string{
			"resource.created $T/ns/new", "resource.created $T/other", "policy.removed $T/ns deduplication true>",
			"resource.released $T/ns/kept", "resource.deleted $T/ns/old",
		},
		policies: []setting{{"$T/ns messageTTL", "3600", "7200"}, {"$T/ns/new maxProducers", "", "1"}, {"$T/other messageTTL", "", "60"}},
	}
)

// begin returns the source as the run is to find it, and how many events there are so far.
func (s scenario) begin(r *rig.Rig) (source *rig.Source, events int) {
	r.T.Helper()
	source = r.Source(sourceName)
	if s.prepare != nil {
		if run := source.Declare(s.prepare...).TryPush(); !run.Succeeded {
			r.T.Fatalf("the run before failed:\n%s", run)
		}
		events = len(r.Events())
	}
	return s.declareExtraTopics(source, "maxConsumers: 1").Declare(target...), events
}

// wantRecovery checks that the next run reaches the target, and that no claim or event of the disturbed run was lost.
func (s scenario) wantRecovery(r *rig.Rig, source *rig.Source, skip int) {
	r.T.Helper()
	source.Push()
	wantReplies(r, map[string]string{ttlPath: "7200", "persistent/$T/ns/new/maxProducers": "1", "namespaces/$T/other/messageTTL": "60"})
	wantReplies(r, map[string]string{
		ledgerPath(r) + "/retention":   `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`,
		outcomesPath(r) + "/retention": `{"retentionTimeInMinutes":43200,"retentionSizeInMB":1024}`,
	})
	want := s.wantedChanges()
	for _, policy := range s.policies {
		want = append(want, policy.set())
	}
	wantChanges(r, skip, want...)
	s.wantWithdrawal(r, source, skip)
}

// wantWithdrawal checks that the policies, and then the resources, are removed when their declarations are. Straight after
// the disturbed run this is the stricter test of that run's claims, because no other run has made them again.
func (s scenario) wantWithdrawal(r *rig.Rig, source *rig.Source, skip int) {
	r.T.Helper()
	source.Declare(withoutPolicies...).Push()
	wantReplies(r, map[string]string{
		ttlPath: "", "namespaces/$T/ns/deduplication": "", "persistent/$T/ns/new/maxProducers": "", "namespaces/$T/other/messageTTL": "",
	})
	source.Declare(rig.Namespace("")).Push()
	for _, path := range []string{"persistent/$T/ns/new/stats", "persistent/$T/ns/old/stats", "namespaces/$T/other"} {
		r.WantNotFound(path)
	}

	// A removal's event shows what the broker held, and so whether the disturbed run's write took effect.
	got, want := changes(r, skip), append(s.wantedChanges(), "resource.deleted $T/ns/new", "resource.deleted $T/other")
	for _, policy := range s.policies {
		if slices.Contains(got, policy.removed(policy.after)) {
			want = append(want, policy.set(), policy.removed(policy.after))
		} else if policy.before != "" {
			want = append(want, policy.removed(policy.before))
		}
	}
	wantChanges(r, skip, want...)

	if s.extraTopics > 0 {
		if run := s.declareExtraTopics(source, "").Push(); run.Counts.Removed != s.extraTopics {
			r.T.Fatalf("want a removal for each of %d claims:\n%s", s.extraTopics, run)
		}
	}
}
