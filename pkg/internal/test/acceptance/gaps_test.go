package acceptance

import (
	"context"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestWhatCannotBeReadIsNotAbsent(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	good := rig.YAML(rig.Topic("a", "maxProducers: 1, lifecyclePolicy: CleanUpAfterDeletion"))
	// The anchor keeps the source from becoming empty, which would block a deletion by itself.
	s := r.Source("s").Declare(anchor).File("a.yaml", good)
	s.Apply()
	for reason, text := range map[string]string{
		"a syntax error":      "spec: [unclosed\n",
		"a misspelt kind":     rig.YAML(rig.Kind("PulsarTopik", "name: x")),
		"a misspelt version":  "apiVersion: pulsync.io/v1\nkind: PulsarTopic\nspec: {name: $T/ns/a}",
		"no version":          "kind: PulsarTopic\nspec: {name: $T/ns/a}",
		"another group":       "apiVersion: pulsar.streamnative.io/v1alpha1\nkind: PulsarTopic\nspec: {name: $T/ns/a}",
		"a Helm template":     "{{ if .Values.x }}\nkind: {{ x }}: y\n",
		"prose":               "moved elsewhere\n",
		"an invalid name":     rig.YAML(rig.Kind("PulsarTopic", "name: a")),
		"a misspelt field":    rig.YAML(rig.Topic("a", "maxProducer: 1")),
		"the operator's typo": rig.YAML(rig.Topic("a", "maxProducer: 1").Operator()),
		"a bad value":         rig.YAML(rig.Topic("a", "maxProducers: many")),
		"another connection":  rig.YAML(rig.Topic("a", "connectionRef: {name: elsewhere}")),
	} {
		run := s.File("a.yaml", text).TryPush().Wrote()
		if run.Counts.Changes() > 0 || len(run.Approvals) > 0 {
			t.Errorf("%s: want no change and nothing to approve:\n%s", reason, run)
		}
	}
	s.File("a.yaml", good).Push().Wrote()
	s.File("a.yaml", rig.YAML(rig.Topic("a", ""))).Push().Wrote("DELETE " + topics + "a/maxProducers")
}

func TestARefusedManifestFailsAlone(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Topic("bad", "messageTTL: 3600, maxProducers: 1"), rig.Topic("good", ""))
	s.TryPush().Fails("main.yaml:5: spec.messageTTL: 3600 has no unit").Wrote("PUT " + topics + "good")
	r.WantNewEvents("resource.failed persistent://$T/ns/bad", "resource.created persistent://$T/ns/good", "run.finished s")
	s.TryPush().Fails().Wrote()
	r.WantNewEvents()
}

func TestARemovedManifestReleasesItsResource(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", "maxProducers: 1"))
	s.Apply()
	r.NewEvents()
	s.Declare(rig.Namespace("")).Apply().Says("= topic persistent://$T/ns/a (release").Wrote()
	r.WantNewEvents("resource.released persistent://$T/ns/a", "run.finished s")
	s.Declare(rig.Namespace(""), rig.Topic("a", "")).Apply().Wrote()
	r.WantReply(topics+"a/maxProducers", "1")
}

func TestNamedFilesLeaveTheRestAlone(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").
		File("a.yaml", rig.YAML(rig.Topic("a", "maxProducers: 1"), rig.Topic("shared", "maxProducers: 1"))).
		File("b.yaml", rig.YAML(rig.Topic("b", ""), rig.Topic("shared", "maxConsumers: 1")))
	s.Apply()
	partial := s.Only("a.yaml")
	partial.File("a.yaml", rig.YAML(rig.Topic("a", ""), rig.Topic("shared", "maxProducers: 1"))).Apply().
		Says("maxConsumers is not removed, because b.yaml was not among the files named").Wrote("DELETE " + topics + "a/maxProducers")
	partial.Apply().Wrote()
	s.Apply().Says("No changes.")
}

func TestTheSystemNamespaceIsOutOfReach(t *testing.T) {
	t.Parallel()
	r := rig.With(t, rig.Options{TenantAdmin: true})
	for _, m := range []rig.Manifest{
		rig.Kind("PulsarNamespace", `name: "$T/system", messageTTL: 1s`),
		rig.Kind("PulsarTopic", `name: "$T/system/ledger"`),
		rig.Kind("PulsarTopic", `name: "persistent://$T/system/outcomes"`),
	} {
		if run := r.Source("s").Declare(m).TryApply().Fails("holds pulsync's own state"); len(run.All) > 0 {
			t.Errorf("sent %v", run.All.Strings())
		}
	}
}

func TestAPanicWhileReadingASourceIsThatSourcesFailure(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h"))
	s.Push()
	s.Job.Manifests = source.Func(func(context.Context) (*source.Snapshot, error) { panic("unforeseen") })
	s.TryPush().Fails("unforeseen").Wrote()
	s.Sweep().Fails("unforeseen").Wrote()
}
