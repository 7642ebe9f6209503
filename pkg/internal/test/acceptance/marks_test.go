package acceptance

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAKeepAnnotationThatIsAddedLaterKeeps(t *testing.T) {
	_, s := policyRig(t)
	s.Declare(anchor, rig.Topic("a", "").Operator()).Push()
	s.Declare(anchor, rig.Topic("a", "").Operator().Annotated("argocd.argoproj.io/sync-options: Prune=false")).Push().Wrote()
	s.Declare(anchor).Push().Says("= topic persistent://$T/ns/a (release").Wrote()
}

func TestFluxsMarksLimitWhatIsWritten(t *testing.T) {
	r, s := policyRig(t)
	const off, once = "kustomize.toolkit.fluxcd.io/reconcile: disabled", "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"
	s.Declare(rig.Topic("off", "").Annotated(off), rig.Topic("once", "partitions: 2, maxProducers: 1").Annotated(once)).TryApply().Succeeds().
		Says(off).Wrote("PUT "+topics+"once/partitions", "POST "+topics+"once/maxProducers")
	s.Declare(rig.Topic("once", "partitions: 3, maxProducers: 2").Annotated(once)).Apply().Wrote()
	r.WantReply(topics+"once/maxProducers", "1")
}

func TestTheOperatorsPauseStopsAConfiguredConnection(t *testing.T) {
	_, s := policyRig(t)
	connection := rig.Kind("PulsarConnection", "adminServiceURL: 'http://pulsar.invalid'").Operator().Named("default")
	s.Declare(connection, anchor, rig.Topic("old", "").Operator()).Push()
	s.Declare(connection.Annotated("cloud.streamnative.io/managed: 'false'"), anchor, rig.Topic("new", "").Named("new")).
		TryPush().Succeeds().Says("is paused by cloud.streamnative.io/managed").Wrote()
	s.Declare(connection, anchor, rig.Topic("new", "").Named("new")).Push().Wrote("PUT "+topics+"new", "DELETE "+topics+"old")
}

func TestAMisspeltFieldOfTheOperatorsStopsOnlyACreation(t *testing.T) {
	_, s := policyRig(t)
	s.Declare(rig.Topic("a", "partitons: 8").Operator(), rig.Topic("b", "colour: red").Operator()).TryApply().
		Fails("unknown field spec.partitons", `did you mean "partitions"?`).Wrote("PUT " + topics + "b")
	s.Declare(rig.Topic("b", "maxProducers: 1, maxConsumer: 1").Operator()).Apply().Wrote("POST " + topics + "b/maxProducers")
}
