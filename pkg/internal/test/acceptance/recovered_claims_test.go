package acceptance

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func grantToRoles(roles, actions string) rig.Manifest {
	return rig.Kind("PulsarPermission", `resourceType: namespace, resourceName: "$T/ns", roles: [`+roles+`], actions: [`+actions+`]`).Named("readers")
}

func loseAndRecoverLedger(r *rig.Rig) {
	deleteOwnTopic(r, "ledger")
	r.App = r.NewApp()
	recoverLedger(r)
}

func TestRecoveryKeepsWhatAnotherSourceSet(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const authoritative = "pulsync.io/mode: authoritative"
	a := r.Source("a").Declare(rig.Namespace("").Annotated(authoritative))
	b := r.Source("b").Declare(rig.Namespace("maxProducersPerTopic: 3, maxConsumersPerTopic: 3"), grantToRoles("teamb, former", "consume"))
	a.Apply()
	b.Apply()
	b.Declare(rig.Namespace("maxProducersPerTopic: 3"), grantToRoles("teamb", "consume")).Apply()
	loseAndRecoverLedger(r)

	// No source claims what b has removed.
	r.ByHand(http.MethodPost, ns+"/permissions/former", `["consume"]`)
	r.ByHand(http.MethodPost, ns+"/maxConsumersPerTopic", "3")
	a.Apply().WroteInAnyOrder("DELETE "+ns+"/permissions/former", "DELETE "+ns+"/maxConsumersPerTopic")
	a.Declare(rig.Namespace("maxProducersPerTopic: 4").Annotated(authoritative)).TryApply().Wrote().Fails(`source "b" manages it with another value`)
	a.Declare(rig.Namespace("maxProducersPerTopic: 3").Annotated(authoritative)).Plan().Succeeds()

	// The events may be out of date, so b removes nothing because of claims recovered from them, and its own run replaces those.
	b.Declare(rig.Namespace(""), grantToRoles("teamb", "consume")).Apply().Wrote()
	a.Declare(rig.Namespace("").Annotated(authoritative)).Apply().Wrote("DELETE " + ns + "/maxProducersPerTopic")
}

func TestAWrongFolderDoesNotBecomeTheHomeOfARecoveredSource(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	right := onDisk(r, "s", r.Source("s").Declare(rig.Namespace(""), topicToDelete("paid"), grantOn("paid")).Dir)
	wrong := onDisk(r, "s", r.Source("s").Declare(rig.Namespace("")).Dir)
	right.Apply()
	deleteOwnTopic(r, "ledger")
	r.App = r.NewApp()
	wrong.TryApply().Wrote()
	recoverLedger(r)

	wrong.TryApply().Wrote().Fails("needs approval", "--move-here")
	right.Apply().Wrote().Omits("lives at")
	wrong.TryApply().Wrote().Fails("needs approval", "lives at")
}

func TestApprovalGivesARecoveredSourceItsHome(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	folder := r.Source("s").Declare(rig.Namespace(""), topicToDelete("paid"))
	s := onDisk(r, "s", folder.Dir)
	s.Apply()
	loseAndRecoverLedger(r)
	folder.Declare(rig.Namespace(""))
	s.Approve().Apply().Wrote().Says("1 released")
	if source := r.Ledger().Sources["s"]; source.Place == nil || source.OtherPlace != "" {
		t.Fatalf("the source's record is %+v", source)
	}
}
