package crashtest

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const webhookSecret = "the webhook's secret"

// site is a repository, and a cluster for servers to follow it onto.
type site struct {
	*rig.Rig
	repo *gitrepo.Repo
}

func newSite(t *testing.T) site {
	repo, err := gitrepo.Init(t.TempDir())
	check(t, err)
	return site{rig.New(t), repo}
}

func (s site) commit(manifests ...rig.Manifest) (sha string) {
	s.T.Helper()
	sha, err := s.repo.Commit("Declare", map[string]string{"main.yaml": s.Expand(rig.YAML(manifests...))})
	check(s.T, err)
	return sha
}

func (s site) git(args ...string) {
	s.T.Helper()
	_, err := s.repo.Git(args...)
	check(s.T, err)
}

func (s site) serve(gitURL string) *process.Server {
	s.T.Helper()
	server, err := process.Serve(bounded(s.T), binary, append(s.Env(),
		"PULSYNC_SOURCE="+sourceName, "PULSYNC_GIT_URL="+gitURL, "PULSYNC_GIT_BRANCH="+gitrepo.Branch, "PULSYNC_WEBHOOK_SECRET="+webhookSecret))
	check(s.T, err)
	s.T.Cleanup(func() {
		if err := server.Stop(); err != nil {
			s.T.Error(err)
		}
		if s.T.Failed() {
			s.T.Logf("pulsync serve logged:\n%s", server.Output())
		}
	})
	return server
}

// settled is serve that returns once the sweep at start-up has succeeded.
func (s site) settled(gitURL string) *process.Server {
	s.T.Helper()
	server := s.serve(gitURL)
	if run, err := server.AwaitRun(bounded(s.T), 0); err != nil || !run.Succeeded {
		s.T.Fatalf("the sweep at start-up: %+v, %v", run, err)
	}
	return server
}

func (s site) deliver(server *process.Server, id, sha string) {
	s.T.Helper()
	status, err := gitrepo.Deliver(bounded(s.T), server.WebhookURL(), webhookSecret, id, gitrepo.Branch, sha)
	if err != nil || status/100 != http.StatusOK/100 {
		s.T.Fatalf("the webhook answered %d, %v", status, err)
	}
}

// push delivers, and returns the run that follows.
func (s site) push(server *process.Server, id, sha string) process.Run {
	s.T.Helper()
	s.deliver(server, id, sha)
	run, err := server.AwaitDelivery(bounded(s.T), id)
	check(s.T, err)
	return run
}
