package acceptance

import (
	"path/filepath"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const readsElsewhere = "and this run reads"

func TestTwoDeploymentsUnderOneNameUndoNothingOfEachOther(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	ours, theirs := newRepository(r), newRepository(r)
	ours.commit(files{"ns.yaml": {rig.Namespace("maxProducersPerTopic: 1")}, "a.yaml": {topicToDelete("a"), grantOn("a")}})
	theirs.commit(files{"b.yaml": {topicToDelete("b"), grantOn("b")}})
	first, second := ours.served("default", ""), theirs.served("default", "")
	first.Push()

	second.TryPush().Fails(readsElsewhere, "needs approval").Wrote("PUT "+topics+"b", "POST "+topics+"b/permissions/billing")
	for range 2 {
		first.Sweep().Fails(`has claims under the name "default" too`).Omits(readsElsewhere).Wrote()
		second.Sweep().Fails(readsElsewhere).Wrote()
	}
	theirs.commit(files{"ns.yaml": {rig.Namespace("maxProducersPerTopic: 2")}})
	second.TryPush().Fails("maxProducersPerTopic: 1 → 2: needs approval").Wrote()

	// Once a person has dealt with the other's claims, the source again removes its own without approval.
	first.Approve().Push().Says("1 deleted")
	ours.commit(files{"a.yaml": nil})
	first.Push().Says("1 deleted")
}

func TestASubfolderIsNotTheWholeSourceAndACloneIs(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	repo.commit(files{"pulsar/shop/a.yaml": {topicToDelete("a")}, "pulsar/b.yaml": {topicToDelete("b")}})
	repo.served("s", "pulsar").Push()
	clone := t.TempDir()
	if _, err := repo.Git("clone", "--quiet", repo.URL(), clone); err != nil {
		t.Fatal(err)
	}
	onDisk(r, "s", filepath.Join(clone, "pulsar", "shop")).TryApply().Fails(readsElsewhere, "--move-here").Wrote()
	onDisk(r, "s", filepath.Join(clone, "pulsar", "b.yaml")).Apply().Omits(readsElsewhere)

	copied := onDisk(r, "s", t.TempDir())
	copied.Dir = copied.Job.Place.Paths[0]
	for _, limit := range []string{"1", "2"} {
		copied.Declare(topicToDelete("b"), rig.Topic("a", cleanUp+"maxProducers: "+limit)).TryApply().Succeeds().Says(readsElsewhere).Wrote("POST " + topics + "a/maxProducers")
	}
	// The copy has claimed something, which the source's own run removes only with approval.
	repo.served("s", "pulsar").TryPush().Fails("has claims under the name").Wrote()
	repo.served("s", "pulsar").Approve().Push().Wrote("DELETE " + topics + "a/maxProducers")
	repo.served("s", "pulsar").Sweep().Succeeds()

	whole := onDisk(r, "s", filepath.Join(clone, "pulsar"))
	whole.Dir = clone
	whole.File("pulsar/b.yaml", "").Apply().Says("1 deleted")
}

func TestASourceThatHasMovedIsToldSoByAPerson(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	repo.commit(files{"old/main.yaml": {topicToDelete("a"), topicToDelete("b"), topicToDelete("c")}})
	// This is how an earlier release left the source: with claims, and without a place.
	r.Source("s").Declare(topicToDelete("a"), topicToDelete("b"), topicToDelete("c")).Push()
	repo.served("s", "old").Sweep().Succeeds().Omits(readsElsewhere)

	repo.commit(files{"old/main.yaml": nil, "new/main.yaml": {topicToDelete("a"), topicToDelete("b"), topicToDelete("c")}})
	moved := repo.served("s", "new")
	moved.Push().Says(readsElsewhere)
	moved.Sweep().Succeeds().Says(readsElsewhere)
	moved.Job.Request.MoveHere = true
	moved.Apply().Omits(readsElsewhere)
	moved.Job.Request.MoveHere = false
	repo.commit(files{"new/main.yaml": {topicToDelete("a"), topicToDelete("b")}})
	moved.Push().Says("1 deleted")

	// An approval moves it too. --move-here alone removes nothing.
	repo.commit(files{"new/main.yaml": nil, "newer/main.yaml": {topicToDelete("a")}})
	again := repo.served("s", "newer")
	again.Job.Request.MoveHere = true
	again.Plan().Fails("needs approval")
	again.Job.Request.MoveHere = false
	again.Approve().Push().Says("1 deleted")
	again.Sweep().Succeeds().Omits(readsElsewhere)
}
