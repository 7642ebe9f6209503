package acceptance

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// repository is a Git repository whose folders are sources of a rig.
type repository struct {
	*gitrepo.Repo
	rig *rig.Rig
}

// files are the manifests of each file. One without any is deleted.
type files map[string][]rig.Manifest

func newRepository(r *rig.Rig) repository {
	r.T.Helper()
	repo, err := gitrepo.Init(r.T.TempDir())
	must.NoError(r.T, err)
	return repository{repo, r}
}

func (g repository) commit(changed files) {
	g.rig.T.Helper()
	texts := map[string]string{}
	for name, manifests := range changed {
		texts[name] = g.rig.Expand(rig.YAML(manifests...))
	}
	g.commitText(texts)
}

func (g repository) commitText(texts map[string]string) {
	g.rig.T.Helper()
	if _, err := g.Commit("change", texts); err != nil {
		g.rig.T.Fatal(err)
	}
}

// served is a source as a host reads it from the repository.
func (g repository) served(name, folder string) *rig.Source {
	g.rig.T.Helper()
	settings := config.Source{Name: name, Connection: config.DefaultName, Git: &config.Git{URL: g.URL(), Branch: gitrepo.Branch, Path: folder}}
	remote, err := git.New(*settings.Git)
	if err != nil {
		g.rig.T.Fatal(err)
	}
	s := g.rig.Source(name)
	s.Job = reconcile.Job{Source: settings, Manifests: remote}
	return s
}

// twoSources configures the folders a and b.
func (g repository) twoSources() (a, b *rig.Source) {
	g.commitText(map[string]string{"a/README.md": "a", "b/README.md": "b"})
	a, b = g.served("a", "a"), g.served("b", "b")
	g.rig.Config.Sources = []config.Source{a.Job.Source, b.Job.Source}
	return a, b
}

// onDisk is a source as a person applies it from paths of their machine.
func onDisk(r *rig.Rig, name string, paths ...string) *rig.Source {
	r.T.Helper()
	s := r.Source(name)
	var err error
	if s.Job.Place, err = place.OfPaths(paths, git.OpenCheckout); err != nil {
		r.T.Fatal(err)
	}
	s.Job.Manifests = folder.Paths(paths)
	return s
}

func grantOn(topic string) rig.Manifest {
	return rig.Kind("PulsarPermission", `resourceType: topic, resourceName: "persistent://$T/ns/`+topic+`", roles: [billing], actions: [consume]`).Named("grant-" + topic)
}

func topicToDelete(name string) rig.Manifest { return rig.Topic(name, cleanUp).Named(name) }

func TestAMovedManifestCostsNoWrite(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"old", "new"} {
		t.Run(first+" source first", func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			repo := newRepository(r)
			a, b := repo.twoSources()
			moved := []rig.Manifest{rig.Namespace("maxProducersPerTopic: 3, " + cleanUp), topicToDelete("paid"), grantOn("paid")}
			repo.commit(files{"a/shop.yaml": moved})
			a.Push()
			r.NewEvents()

			repo.commit(files{"a/shop.yaml": nil, "b/shop.yaml": moved, "b/stays.yaml": {rig.Kind("PulsarNamespace", `name: "$T/stays"`)}})
			r.ByHand(http.MethodPut, "namespaces/$T/stays", "")
			a.Plan().Succeeds().Says(`topic persistent://$T/ns/paid (release: it has moved to source "b")`, "3 to release")
			b.Plan().Succeeds().Says(`the claims on topic persistent://$T/ns/paid move here from source "a"`)
			if claimed := r.Ledger().Records("b"); len(claimed) > 0 {
				t.Fatalf("a plan handed claims over: %v", claimed)
			}
			order := []*rig.Source{a, b}
			if first == "new" {
				order = []*rig.Source{b, a}
			}
			for _, s := range order {
				s.Push().Wrote()
			}
			if left := r.Ledger().Records("a"); len(left) > 0 {
				t.Fatalf("the old source still has %v", left)
			}

			repo.commit(files{"b/shop.yaml": nil})
			b.Push().Says("2 deleted")
			r.WantNotFound(ns)
		})
	}
}

func TestAMoveThatWasKilledHalfwayIsFinished(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, b := repo.twoSources()
	moved := []rig.Manifest{topicToDelete("paid"), grantOn("paid")}
	repo.commit(files{"a/shop.yaml": moved, "b/ns.yaml": {rig.Namespace("")}})
	a.Push()
	before := r.Ledger().Records("a")
	repo.commit(files{"a/shop.yaml": nil, "b/shop.yaml": moved})

	for _, next := range []*rig.Source{a, b} {
		a.Push().Wrote()
		// A kill between the two sends leaves the old records beside the new.
		producer := r.Producer(r.System() + "/ledger")
		for _, record := range before {
			if _, err := producer.Send(context.Background(), &pulsar.ProducerMessage{Key: record.Entry().Key, Payload: record.Entry().Payload}); err != nil {
				t.Fatal(err)
			}
		}
		producer.Close()
		next.Push().Wrote()
		ledger := r.Ledger()
		if topic := ledger.RecordOrEmpty("b", resource.ID{Kind: resource.Topic, Name: r.Expand("persistent://$T/ns/paid")}); !topic.Owns || len(ledger.Records("a")) > 0 {
			t.Fatalf("the new source has %+v, and the old %v", topic, ledger.Records("a"))
		}
	}
}

func TestPoliciesMoveWithOneOfTwoManifests(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, b := repo.twoSources()
	limits := []rig.Manifest{rig.Namespace("maxProducersPerTopic: 3").Named("limits")}
	repo.commit(files{"a/ns.yaml": {rig.Namespace("deduplication: true")}, "a/limits.yaml": limits})
	a.Push()

	repo.commit(files{"a/limits.yaml": nil, "b/limits.yaml": limits})
	repo.commitText(map[string]string{"b/broken.yaml": "apiVersion: pulsync.io/v1alpha1\nkind: ["})
	a.TryPush().Wrote().Says(`may have moved to source "b"`)
	a.Sweep().Wrote()
	repo.commit(files{"b/broken.yaml": nil})
	a.Push().Wrote().Says(`the claims on maxProducersPerTopic of namespace $T/ns move to source "b"`)
	b.Push().Wrote()

	// The source that has declared the namespace all along does not inherit, and then remove, what it omits.
	repo.commit(files{"a/ns.yaml": nil, "b/limits.yaml": {rig.Namespace("").Named("limits")}})
	a.Push().Wrote()
	b.Push().Wrote("DELETE " + ns + "/maxProducersPerTopic")
}

func TestAManifestThatIsEditedAsItMovesMeetsNoConflict(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, b := repo.twoSources()
	repo.commit(files{"a/paid.yaml": {rig.Topic("paid", "maxProducers: 1, maxConsumers: 1")}})
	a.Push()
	repo.commit(files{"a/paid.yaml": nil, "b/paid.yaml": {rig.Topic("paid", "maxProducers: 2")}})
	b.Push().WroteInAnyOrder("POST "+topics+"paid/maxProducers", "DELETE "+topics+"paid/maxConsumers")
	a.Push().Wrote()
}

func TestAManifestDoesNotLeaveItsSuspensionByMoving(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, b := repo.twoSources()
	moved := []rig.Manifest{rig.Namespace("maxProducersPerTopic: 3")}
	repo.commit(files{"a/ns.yaml": moved})
	a.Push()
	suspend(r, state.Suspension{Source: "a"})
	r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "50")
	repo.commit(files{"a/ns.yaml": nil, "b/ns.yaml": moved})
	for _, s := range []*rig.Source{b, a, b} {
		s.Sweep().Wrote().Says("suspended: incident")
	}
}

func TestASourceThatCannotBeReadHoldsTheDeletionsInItsScope(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, _ := repo.twoSources()
	repo.commit(files{"a/ns.yaml": {rig.Namespace("")}, "a/paid.yaml": {topicToDelete("paid")}})
	repo.commitText(map[string]string{"b/broken.yaml": "apiVersion: pulsync.io/v1alpha1\nkind: ["})

	// With nothing gone, the other source is not read.
	original := a.Job.Manifests
	a.Job.Manifests = source.Func(func(ctx context.Context) (*source.Snapshot, error) {
		snapshot, err := original.Fetch(ctx)
		if err == nil {
			snapshot.Folder = func(context.Context, string) (*source.Snapshot, error) {
				t.Error("another source was read")
				return nil, os.ErrNotExist
			}
		}
		return snapshot, err
	})
	a.Push()
	a.Job.Manifests = original

	repo.commit(files{"a/paid.yaml": nil})
	a.TryPush().Wrote().Fails(`may have moved to source "b", which cannot be read`, "b/broken.yaml")
	r.Config.Sources[1].Scope.Tenants = []string{"another"}
	a.Push().Says("1 deleted")
}

func TestAMoveIsSeenInACheckoutAndOnAnotherBranch(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	repo := newRepository(r)
	a, _ := repo.twoSources()
	repo.commit(files{"a/ns.yaml": {rig.Namespace("")}, "a/paid.yaml": {topicToDelete("paid")}})
	a.Push()
	const moved = `(release: it has moved to source "b")`

	if _, err := repo.Git("mv", "a/paid.yaml", "b/paid.yaml"); err != nil {
		t.Fatal(err)
	}
	onDisk(r, "a", filepath.Join(repo.Dir, "a")).Plan().Succeeds().Says(moved)

	repo.commit(nil)
	if _, err := repo.Git("branch", "team"); err != nil {
		t.Fatal(err)
	}
	repo.commit(files{"b/paid.yaml": nil})
	r.Config.Sources[1].Git.Branch = "team"
	a.Push().Wrote().Says(moved)
}
