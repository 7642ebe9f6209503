package crashtest

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const webhookSecret = "the webhook's secret"

// gitCluster is a Git repository and a rig, for servers that apply the one to the other.
type gitCluster struct {
	*rig.Rig
	repo *gitrepo.Repo
}

func newGitCluster(t *testing.T) gitCluster {
	repo, err := gitrepo.Init(t.TempDir())
	must.NoError(t, err)
	return gitCluster{rig.New(t), repo}
}

func (s gitCluster) commit(manifests ...rig.Manifest) (sha string) {
	s.T.Helper()
	sha, err := s.repo.Commit("Declare", map[string]string{"main.yaml": s.Expand(rig.YAML(manifests...))})
	must.NoError(s.T, err)
	return sha
}

func (s gitCluster) git(args ...string) {
	s.T.Helper()
	_, err := s.repo.Git(args...)
	must.NoError(s.T, err)
}

func (s gitCluster) serve(gitURL string) *process.Server {
	s.T.Helper()
	server, err := process.Serve(must.Context(s.T), binary, append(s.Env(),
		"PULSYNC_SOURCE="+sourceName, "PULSYNC_GIT_URL="+gitURL, "PULSYNC_GIT_BRANCH="+gitrepo.Branch, "PULSYNC_WEBHOOK_SECRET="+webhookSecret))
	must.NoError(s.T, err)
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

// serveAfterSweep is serve that returns once the sweep at start-up has succeeded.
func (s gitCluster) serveAfterSweep(gitURL string) *process.Server {
	s.T.Helper()
	server := s.serve(gitURL)
	if run, err := server.AwaitRun(must.Context(s.T), 0); err != nil || !run.Succeeded {
		s.T.Fatalf("the sweep at start-up: %+v, %v", run, err)
	}
	return server
}

func (s gitCluster) deliver(server *process.Server, id, sha string) {
	s.T.Helper()
	must.NoError(s.T, server.Deliver(must.Context(s.T), webhookSecret, id, sha))
}

// push delivers, and returns the run that follows.
func (s gitCluster) push(server *process.Server, id, sha string) process.Run {
	s.T.Helper()
	s.deliver(server, id, sha)
	run, err := server.AwaitDelivery(must.Context(s.T), id)
	must.NoError(s.T, err)
	return run
}
