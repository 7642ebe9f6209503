package giteatest

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitea"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestAPullRequestIsPlannedMergedAndApplied(t *testing.T) {
	p := newProject(t, "json")

	head := p.push("longer", mainFile, withTTL("7m"))
	pull := p.open(ada, "longer")
	p.wantStatus(head, planStatus, "success")
	first := p.wantComment(pull, "$T/ns", "messageTTL: 1m → 7m")

	head = p.push("longer", mainFile, withTTL("8m"))
	p.wantStatus(head, planStatus, "success")
	if second := p.wantComment(pull, "messageTTL: 1m → 8m"); second.ID != first.ID || second.Body == first.Body {
		t.Errorf("%+v became %+v, want the same comment edited", first, second)
	}
	p.wantNoWrites()
	p.WantReply(ttlPath, "60")
	p.WantNewEvents()

	merged := p.merge(pull)
	p.wantStatus(merged, applyStatus, "success")
	p.WantReply(ttlPath, "480")
	if writes, want := p.Proxy.Take().Writes().Strings(), p.Expand("POST /admin/v2/"+ttlPath); !slices.Equal(writes, []string{want}) {
		t.Errorf("the writes are %q, want only %q", writes, want)
	}
	p.WantNewEvents("policy.set $T/ns messageTTL", "run.finished "+sourceName)
	events := p.Events()
	set := events[len(events)-2]
	if set.Type != outcome.PolicySet || set.Change.Revision != merged || set.Change.Trigger != "push" || !strings.HasPrefix(set.Change.Author, "ada <") {
		t.Errorf("the event is %s %+v, want a policy set by ada's push of %s", set.Type, set.Change, merged)
	}
}

func TestABrokenPullRequestTurnsTheGateRedUntilItIsFixed(t *testing.T) {
	p := newProject(t, "form")

	head := p.push("typo", mainFile, withTTL("soon"))
	pull := p.open(ada, "typo")
	p.wantStatus(head, planStatus, "failure")
	p.wantComment(pull, mainFile+":5", "soon")

	// The base moves on, and the pull request must not seem to undo that.
	p.git("checkout", "--detach", "HEAD~")
	p.wantStatus(p.push(gitrepo.Branch, "pulsar/topic.yaml", rig.YAML(rig.Topic("newer", "partitions: 1"))), applyStatus, "success")
	p.Proxy.Take()

	p.git("checkout", "--detach", head)
	p.wantStatus(p.push("typo", mainFile, withTTL("7m")), planStatus, "success")
	if fixed := p.wantComment(pull, "messageTTL: 1m → 7m"); strings.Contains(fixed.Body, "soon") || strings.Contains(fixed.Body, "ns/newer") {
		t.Errorf("the comment has the old error, or the base's newer topic:\n%s", fixed.Body)
	}
	p.wantNoWrites()
}

func TestAForkIsNotPlanned(t *testing.T) {
	p := newProject(t, "json")
	stranger, err := forge.NewUser("stranger-" + p.Tenant)
	must.NoError(t, err)
	p.call(http.MethodPut, "/collaborators/"+stranger.Name, gitea.Fields{"permission": "read"}, nil)
	must.NoError(t, stranger.Call(http.MethodPost, "/repos/"+p.name+"/forks", gitea.Fields{}, nil))
	foreign := p.commit(mainFile, rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/foreign"`)))
	p.git("push", stranger.PushURL(stranger.Name+"/"+p.Tenant), "HEAD:refs/heads/theirs")
	fromFork := p.open(stranger, stranger.Name+":theirs")

	must.EventuallyNoError(t, "the pull request to be skipped", func() error {
		if log := p.server.Output(); !strings.Contains(log, "pull request skipped") || !strings.Contains(log, `"fork":true`) {
			return errors.New("the log does not say so")
		}
		return nil
	})
	if comments, statuses := p.comments(fromFork), p.statuses(foreign); len(comments)+len(statuses) > 0 {
		t.Errorf("the fork got the comments %+v and the statuses %+v", comments, statuses)
	}
	if requests := p.Proxy.Take(); len(requests) > 0 {
		t.Errorf("the fork caused %q", requests.Strings())
	}
}

// Gitea lets anyone who may read a repository open a pull request by a push to refs/for/BRANCH.
func TestAReadersAGitPushIsNotPlanned(t *testing.T) {
	p := newProject(t, "json")
	reader, err := forge.NewUser("reader-" + p.Tenant)
	must.NoError(t, err)
	p.call(http.MethodPut, "/collaborators/"+reader.Name, gitea.Fields{"permission": "read"}, nil)
	// A real branch has the name that Gitea gives the reader's head.
	p.git("push", ada.PushURL(p.name), "HEAD:refs/heads/"+reader.Name+"/topic")
	foreign := p.commit(mainFile, withTTL("7m"))
	p.git("push", reader.PushURL(p.name), "HEAD:refs/for/"+gitrepo.Branch+"/topic")

	must.EventuallyNoError(t, "the pull request to be looked at", func() error {
		if !strings.Contains(p.server.Output(), "pull request skipped") && len(p.statuses(foreign)) == 0 {
			return errors.New("it is neither skipped nor planned")
		}
		return nil
	})
	if comments, statuses := p.comments(1), p.statuses(foreign); len(comments)+len(statuses) > 0 {
		t.Errorf("it got the comments %+v and the statuses %+v", comments, statuses)
	}
	if requests := p.Proxy.Take(); len(requests) > 0 {
		t.Errorf("it caused %q", requests.Strings())
	}
}
