package crashtest

import (
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const cleanUp = "lifecyclePolicy: CleanUpAfterDeletion, "

// story is a run to disturb. It declares target, over whatever prepare has applied.
type story struct {
	prepare []rig.Manifest
	// once are the changes that are due whether the next run declares target or bare.
	once []string
	// policies are those that the run sets.
	policies []setting
	// crowd is how many more topics the run creates, with a policy each.
	crowd int
}

func (s story) declareCrowd(source *rig.Source, fields string) *rig.Source {
	var topics []rig.Manifest
	for i := range s.crowd {
		topics = append(topics, rig.Topic(fmt.Sprint("crowd", i), fields))
	}
	return source.File("crowd.yaml", rig.YAML(topics...))
}

// due are the changes that must have been announced once a run has followed the disturbed one.
func (s story) due() []string {
	due := slices.Clone(s.once)
	for i := range s.crowd {
		topic := fmt.Sprint("$T/ns/crowd", i)
		due = append(due, "resource.created "+topic, setting{topic + " maxConsumers", "", "1"}.set())
	}
	return due
}

// setting is a policy's values, as JSON, before and after the run.
type setting struct{ name, before, after string }

func (s setting) set() string { return "policy.set " + s.name + " " + s.before + ">" + s.after }

func (s setting) removed(value string) string { return "policy.removed " + s.name + " " + value + ">" }

func otherNamespace(fields string) rig.Manifest {
	return rig.Kind("PulsarNamespace", `name: "$T/other", `+cleanUp+fields)
}

var (
	// The other namespace's policy goes in the request that creates it. The topic's needs one of its own.
	target = []rig.Manifest{rig.Namespace("messageTTL: 2h"), rig.Topic("new", cleanUp+"maxProducers: 1"), otherNamespace("messageTTL: 1m")}
	// bare is target without its policies.
	bare = []rig.Manifest{rig.Namespace(""), rig.Topic("new", cleanUp), otherNamespace("")}

	// everyAction creates, changes, removes, releases and deletes.
	everyAction = story{
		prepare: []rig.Manifest{rig.Namespace("messageTTL: 1h, deduplication: true"), rig.Topic("old", cleanUp), rig.Topic("kept", "")},
		once: []string{
			"resource.created $T/ns/new", "resource.created $T/other", "policy.removed $T/ns deduplication true>",
			"resource.released $T/ns/kept", "resource.deleted $T/ns/old",
		},
		policies: []setting{{"$T/ns messageTTL", "3600", "7200"}, {"$T/ns/new maxProducers", "", "1"}, {"$T/other messageTTL", "", "60"}},
	}
)

// begin returns the source as the run is to find it, and how many events there are so far.
func (s story) begin(r *rig.Rig) (source *rig.Source, events int) {
	r.T.Helper()
	source = r.Source(sourceName)
	if s.prepare != nil {
		if run := source.Declare(s.prepare...).TryPush(); !run.Succeeded {
			r.T.Fatalf("the run before failed:\n%s", run)
		}
		events = len(r.Events())
	}
	return s.declareCrowd(source, "maxConsumers: 1").Declare(target...), events
}

// wantRecovery demands that the next run reaches the target, and that nothing of the disturbed one was lost.
func (s story) wantRecovery(r *rig.Rig, source *rig.Source, skip int) {
	r.T.Helper()
	source.Push()
	holdsAll(r, map[string]string{ttlPath: "7200", "persistent/$T/ns/new/maxProducers": "1", "namespaces/$T/other/messageTTL": "60"})
	holdsAll(r, map[string]string{
		ledgerPath(r) + "/retention":   `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`,
		outcomesPath(r) + "/retention": `{"retentionTimeInMinutes":43200,"retentionSizeInMB":1024}`,
	})
	want := s.due()
	for _, policy := range s.policies {
		want = append(want, policy.set())
	}
	wantChanges(r, skip, want...)
	s.wantWithdrawal(r, source, skip)
}

// wantWithdrawal demands that the policies, and then the resources, go when their declarations do. Straight after
// the disturbed run this is the harder test of its claims, since no run has had the chance to claim them anew.
func (s story) wantWithdrawal(r *rig.Rig, source *rig.Source, skip int) {
	r.T.Helper()
	source.Declare(bare...).Push()
	holdsAll(r, map[string]string{
		ttlPath: "", "namespaces/$T/ns/deduplication": "", "persistent/$T/ns/new/maxProducers": "", "namespaces/$T/other/messageTTL": "",
	})
	source.Declare(rig.Namespace("")).Push()
	for _, path := range []string{"persistent/$T/ns/new/stats", "persistent/$T/ns/old/stats", "namespaces/$T/other"} {
		r.Lacks(path)
	}

	// A removal tells what the broker held, and so whether the disturbed run's write took effect.
	got, want := changes(r, skip), append(s.due(), "resource.deleted $T/ns/new", "resource.deleted $T/other")
	for _, policy := range s.policies {
		if slices.Contains(got, policy.removed(policy.after)) {
			want = append(want, policy.set(), policy.removed(policy.after))
		} else if policy.before != "" {
			want = append(want, policy.removed(policy.before))
		}
	}
	wantChanges(r, skip, want...)

	if s.crowd > 0 {
		if run := s.declareCrowd(source, "").Push(); run.Counts.Removed != s.crowd {
			r.T.Fatalf("want a removal for each of %d claims:\n%s", s.crowd, run)
		}
	}
}
