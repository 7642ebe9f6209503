package reviewtest

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/handler/review"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAnApplysStatusesNameItsBranch(t *testing.T) {
	f := newFixture(t)
	f.source.Git.Branch = "release/1"
	f.git("checkout", "-B", f.source.Git.Branch)
	var err error
	f.repository, err = git.New(*f.source.Git)
	must.NoError(t, err)
	f.restart()

	f.commit("a.yaml", rig.YAML(rig.Namespace("")))
	must.NoError(t, f.run(trigger.Push))
	f.wantStatuses("pulsync/prod pending", "pulsync/prod success")
	if want := []string{"refs/heads/release/1", "refs/heads/release/1"}; !slices.Equal(f.forge.refs, want) {
		t.Errorf("got %q, want %q", f.forge.refs, want)
	}
}

func TestAPlansStatusNamesThePullRequestsRef(t *testing.T) {
	repo, err := gitrepo.Init(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	source := config.Source{Name: "prod", Git: &config.Git{URL: repo.URL(), Branch: gitrepo.Branch}}
	repository, err := git.New(*source.Git)
	if err != nil {
		t.Fatal(err)
	}
	client := &recordingForge{}
	client.request = forge.PullRequest{Open: true, Target: gitrepo.Branch, Ref: "refs/heads/gone", Head: "abc"}
	err = review.New(&reconcile.App{Log: slog.New(slog.DiscardHandler)}, source, repository, client).Plan(t.Context(), 7)
	if err == nil || !slices.Equal(client.refs, []string{"refs/heads/gone"}) {
		t.Errorf("got %q, %v", client.refs, err)
	}
}
