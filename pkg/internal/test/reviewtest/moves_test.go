package reviewtest

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAPullRequestThatMovesAManifestPlansNoDeletion(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.source.Git.Path = "prod"
	f.Config.Sources = []config.Source{f.source, {Name: "team", Connection: config.DefaultName, Git: &config.Git{URL: f.repo.URL(), Branch: gitrepo.Branch, Path: "team"}}}
	var err error
	f.repository, err = git.New(*f.source.Git)
	must.NoError(t, err)
	f.restart()
	topic := rig.YAML(rig.Topic("paid", "lifecyclePolicy: CleanUpAfterDeletion"))
	f.commit("prod/ns.yaml", rig.YAML(rig.Namespace("")))
	f.commit("prod/paid.yaml", topic)
	must.NoError(t, f.run(trigger.Push))

	f.propose("team/paid.yaml", topic)
	f.git("checkout", "proposal")
	f.commit("prod/paid.yaml", "")
	f.git("checkout", gitrepo.Branch)
	own, _ := f.plan("success")
	f.wantInOrder(own, `(release: it has moved to source "team")`)
	if claimed := f.Ledger().Records("team"); len(claimed) > 0 {
		t.Errorf("the plan handed over %v", claimed)
	}
}
