package review_test

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAPullRequestThatMovesAManifestPlansNoDeletion(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.source.Git.Path = "prod"
	b.Config.Sources = []config.Source{b.source, {Name: "team", Connection: config.DefaultName, Git: &config.Git{URL: b.repo.URL(), Branch: gitrepo.Branch, Path: "team"}}}
	var err error
	b.repository, err = git.New(*b.source.Git)
	b.must(err)
	b.restart()
	topic := rig.YAML(rig.Topic("paid", "lifecyclePolicy: CleanUpAfterDeletion"))
	b.commit("prod/ns.yaml", rig.YAML(rig.Namespace("")))
	b.commit("prod/paid.yaml", topic)
	b.must(b.run(trigger.Push))

	b.propose("team/paid.yaml", topic)
	b.git("checkout", "proposal")
	b.commit("prod/paid.yaml", "")
	b.git("checkout", gitrepo.Branch)
	own, _ := b.plan("success")
	b.inOrder(own, `(release: it has moved to source "team")`)
	if claimed := b.Ledger().Records("team"); len(claimed) > 0 {
		t.Errorf("the plan handed over %v", claimed)
	}
}
