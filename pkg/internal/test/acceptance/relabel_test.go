package acceptance

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestARelabelledManifestHandsItsClaimsOver(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"old", "new"} {
		t.Run(first+" source first", func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			repo := newRepository(r)
			declare := func(team, roles, actions string) {
				repo.commit(files{"all.yaml": {
					rig.Namespace("").Labelled("team: a"), topicToDelete("paid").Labelled("team: " + team), grantToRoles(roles, actions).Labelled("team: " + team),
				}})
			}
			declare("a", "r1, r2", "consume")
			a, b := repo.served("a", "."), repo.served("b", ".")
			for _, s := range []*rig.Source{a, b} {
				s.Job.Source.Selectors, s.Job.Source.Scope.Tenants = []string{"team=" + s.Job.Source.Name}, []string{r.Tenant}
			}
			r.Config.Sources = []config.Source{a.Job.Source, b.Job.Source}
			a.Push()

			// While no source selects it, a selector releases nothing.
			declare("nobody", "r1, r2", "consume")
			a.Push().Wrote().Omits("release")
			b.Push().Wrote()
			if kept := r.Ledger().Records("a"); len(kept) != 4 {
				t.Fatalf("the old source has %v", kept)
			}

			declare("b", "r1, r2", "consume")
			if first == "old" {
				a.Push().Wrote().Says(`release: it has moved to source "b"`)
			} else {
				b.Push().Wrote().Says(`move here from source "a"`)
			}
			if left := r.Ledger().Records("a"); len(left) != 1 {
				t.Fatalf("the old source still has %v", left)
			}
			declare("b", "r1", "produce")
			b.Push().WroteInAnyOrder("DELETE "+ns+"/permissions/r2", "POST "+ns+"/permissions/r1")
			a.Push().Wrote()
			repo.commit(files{"all.yaml": {rig.Namespace("").Labelled("team: a"), grantToRoles("r1", "produce").Labelled("team: b")}})
			b.Push().Says("1 deleted")

			// Sources that did not know of each other both have a claim when the role is removed.
			sources := r.Config.Sources
			r.Config.Sources = nil
			declare("a", "r1", "produce")
			a.Push()
			b.Push()
			r.Config.Sources = sources
			declare("a", "r3", "produce")
			a.Push().WroteInAnyOrder("DELETE "+ns+"/permissions/r1", "POST "+ns+"/permissions/r3")
		})
	}
}

func TestAMoveThatEmptiesTheOldFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo := newRepository(r)
	a, b := repo.twoSources()
	repo.commit(files{"a/shop.yaml": {rig.Namespace(""), topicToDelete("paid")}})
	a.Push()
	repo.commit(files{"a/README.md": nil, "a/shop.yaml": nil, "b/shop.yaml": {rig.Namespace(""), topicToDelete("paid")}})
	a.TryPush().Wrote().Fails("a/.gitkeep")
	b.Push().Wrote().Says(`move here from source "a"`)
	repo.commit(files{"b/shop.yaml": {rig.Namespace("")}})
	b.Push().Says("1 deleted")
}
