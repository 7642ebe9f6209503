package acceptance

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAManifestThatNamesAnotherTopicReleasesTheOldOne(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	topic := func(name string) rig.Manifest { return rig.Topic(name, "").Operator().Named("orders") }
	s := r.Source("s").Declare(topic("a"))
	s.Push()
	s.Declare(topic("b")).Push().Says("release: its manifest now names another").Wrote("PUT " + topics + "b")

	// The release may be deferred, and a later run sees only that the old name has gone.
	s.Declare(topic("c")).File("broken.yaml", rig.YAML(rig.Topic("x", "maxProducers: many"))).TryPush().Fails().Wrote("PUT " + topics + "c")
	s.File("broken.yaml", "").Push().Says("1 released").Wrote()

	s.Declare(topic("d").Named("payments")).Push().Wrote("PUT "+topics+"d", "DELETE "+topics+"c")
}

func TestTheConnectionsOwnClusterIsNeverDeleted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	own := rig.Kind("PulsarGeoReplication", "clusterName: "+r.Broker.Cluster+`, clusterParamsOverride: {serviceURL: "`+r.Broker.AdminURL+`"}`)
	s := r.Source("s").Declare(anchor, own.Annotated(`pulsync.io/adopt: "true", pulsync.io/exclude: spec.clusterParamsOverride.serviceURL`))
	s.Apply()
	// Plan first: a wrong apply would delete the cluster record that the other tests need.
	s.Declare(anchor).Plan().Succeeds().Says("release: it is the cluster that this connection leads to")
	s.Apply().Wrote()
}

func TestWhateverDelaysAnAffinityDelaysNewTopics(t *testing.T) {
	affinity := rig.Namespace("bookieAffinityGroup: {bookkeeperAffinityGroupPrimary: fast}")
	for name, delay := range map[string]func(r *rig.Rig, s *rig.Source) rig.Manifest{
		"a suspension": func(*rig.Rig, *rig.Source) rig.Manifest { return affinity.Annotated(`pulsync.io/suspend: "true"`) },
		"a rule": func(_ *rig.Rig, s *rig.Source) rig.Manifest {
			s.Job.Source.Rules = []config.Rule{{Name: "frozen", Expression: `change.action != "update"`}}
			return affinity
		},
		"an approval": func(r *rig.Rig, s *rig.Source) rig.Manifest {
			r.Source("owner").Declare(rig.Namespace("").Annotated(`pulsync.io/adopt: "true"`)).Apply()
			return affinity
		},
		"drift that is only reported": func(r *rig.Rig, s *rig.Source) rig.Manifest {
			s.Declare(affinity).Apply()
			r.ByHand(http.MethodDelete, ns+"/persistence/bookieAffinity", "")
			s.Job.Source.Drift = "report"
			return affinity
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			s := r.Source("s")
			s.Declare(delay(r, s), rig.Topic("a", "")).Sweep().Says("topic persistent://$T/ns/a").Wrote()
		})
	}
}

func TestARefusedSchemaDoesNotSpoilAConfirmedApply(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	schema := func(fieldType string) string {
		return `schemaInfo: {type: AVRO, schema: '{"type":"record","name":"R","fields":[{"name":"f","type":"` + fieldType + `"}]}'}, `
	}
	s := r.Source("s").Declare(rig.Topic("a", schema("int")))
	s.Apply()
	s.Job.Confirmed = s.Declare(rig.Topic("a", schema("string")+"maxProducers: 1")).Plan().Fails().Outcome
	s.TryApply().Fails("schema").Omits("changed since").Wrote("POST " + topics + "a/maxProducers")
}

func TestThePlanMarksWhatARevertCannotUndo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const mark = " (a revert cannot undo this)\n"
	s := r.Source("s").Declare(rig.Namespace(""), rig.Topic("a", "partitions: 3, maxProducers: 10"), rig.Topic("b", cleanUp))
	s.Push().Omits(mark)
	s.Declare(rig.Namespace("isAllowAutoUpdateSchema: false"), rig.Topic("a", "partitions: 4, maxProducers: 1, schemaInfo: {type: STRING}")).Plan().
		Says("partitions: 3 → 4"+mark, "→ false"+mark, "→ STRING"+mark, "$T/ns/b (delete)"+mark, "maxProducers: 10 → 1\n")
}
