package crashtest

import (
	"net/http"
	"net/http/cgi" //nolint:gosec // it serves a test's own repository on loopback
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAPushWhileGitIsUnreachableIsAppliedWhenItIsBack(t *testing.T) {
	t.Parallel()
	s := newGitCluster(t)
	git, err := exec.LookPath("git")
	must.NoError(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.repo.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	var down atomic.Bool
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(forge.Close)
	s.commit(withTTL(1), rig.Topic("a", cleanUp))
	server := s.serveAfterSweep(forge.URL + "/.git")
	events := len(s.Events())
	s.Proxy.Take()

	down.Store(true)
	head := s.commit(withTTL(2), rig.Topic("a", cleanUp))
	s.deliver(server, "only", head)
	must.Eventually(t, "a retry to fail", func() bool { return strings.Count(server.Output(), "will be retried") > 1 })
	if writes := s.Proxy.Take().Writes(); len(writes) > 0 {
		t.Fatalf("without its source the server sent %v", writes.Strings())
	}

	// No further delivery comes.
	down.Store(false)
	must.Eventually(t, "the head to be applied", func() bool { return hasApplied(server, head) })
	s.WantReply(ttlPath, "2")
	wantChanges(s.Rig, events, "policy.set $T/ns messageTTL 1>2")
}

func TestAForcePushIsFollowedWhereverItLeads(t *testing.T) {
	t.Parallel()
	s := newGitCluster(t)
	older := s.commit(withTTL(1))
	newer := s.commit(withTTL(2), rig.Topic("a", cleanUp))
	server := s.serveAfterSweep(s.repo.URL())
	// Each delivery names a commit that the repository no longer has, and that the server has built on.
	follows := func(head, lost string, want ...string) {
		t.Helper()
		s.git("reflog", "expire", "--expire=now", "--all")
		s.git("gc", "--quiet", "--prune=now")
		events := len(s.Events())
		if run := s.push(server, head, lost); !run.Succeeded || run.Revision != head {
			t.Fatalf("the run is %+v, want a success at %s", run, head)
		}
		wantChanges(s.Rig, events, want...)
	}

	s.git("reset", "--hard", older)
	follows(older, newer, "policy.set $T/ns messageTTL 2>1", "resource.deleted $T/ns/a")
	s.WantReply(ttlPath, "1")
	s.WantNotFound("persistent/$T/ns/a/stats")

	s.git("checkout", "--orphan", "unrelated")
	unrelated := s.commit(rig.Namespace("deduplication: true"))
	s.git("branch", "-M", gitrepo.Branch)
	follows(unrelated, older, "policy.removed $T/ns messageTTL 1>", "policy.set $T/ns deduplication >true")
	wantReplies(s.Rig, map[string]string{ttlPath: "", "namespaces/$T/ns/deduplication": "true"})
}
