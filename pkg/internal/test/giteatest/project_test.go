package giteatest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitea"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const (
	webhookSecret = "the webhook's secret"
	sourceName    = "platform"
	applyStatus   = "pulsync/" + sourceName
	planStatus    = applyStatus + "/plan"
	mainFile      = "pulsar/main.yaml"
	ttlPath       = "namespaces/$T/ns/messageTTL"
	patience      = time.Minute
)

var (
	binary string
	forge  *gitea.Server
	// ada owns the repositories, and robot is pulsync's own account.
	ada, robot *gitea.User
)

func TestMain(m *testing.M) {
	code, err := withGitea(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func withGitea(m *testing.M) (code int, err error) {
	if forge, err = gitea.Start(); err != nil {
		return 1, err
	}
	defer forge.Stop()
	if ada, err = forge.NewUser("ada"); err != nil {
		return 1, err
	}
	if robot, err = forge.NewUser("robot"); err != nil {
		return 1, err
	}
	return process.BuildAndRun(m, &binary), nil
}

// project is a private repository, its clone, and the server that follows it onto a rig's cluster.
type project struct {
	*rig.Rig
	// name is like "ada/config".
	name   string
	clone  *gitrepo.Repo
	server *process.Server
}

// newProject has applied a namespace whose TTL is a minute. Its hook's encoding is "json" or "form".
func newProject(t *testing.T, encoding string) *project {
	t.Helper()
	t.Parallel()
	p := &project{Rig: rig.New(t)}
	p.name = ada.Name + "/" + p.Tenant
	p.check(ada.Call(http.MethodPost, "/user/repos", gitea.Fields{"name": p.Tenant, "private": true, "default_branch": gitrepo.Branch}, nil))
	p.call(http.MethodPut, "/collaborators/"+robot.Name, gitea.Fields{"permission": "write"}, nil)
	var err error
	p.clone, err = gitrepo.Init(t.TempDir())
	p.check(err)
	p.push(gitrepo.Branch, mainFile, withTTL("1m"))

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	p.server, err = process.Serve(ctx, binary, append(p.Env(),
		"PULSYNC_SOURCE="+sourceName, "PULSYNC_GIT_URL="+forge.URL+"/"+p.name+".git", "PULSYNC_GIT_PATH=pulsar",
		"PULSYNC_GIT_BRANCH="+gitrepo.Branch, "PULSYNC_GIT_TOKEN="+robot.Token,
		"PULSYNC_FORGE=gitea", "PULSYNC_FORGE_TOKEN="+robot.Token, "PULSYNC_WEBHOOK_SECRET="+webhookSecret))
	p.check(err)
	t.Cleanup(func() {
		if err := p.server.Stop(); err != nil {
			t.Error(err)
		}
		if strings.Contains(p.server.Output(), robot.Token) {
			t.Error("the log has the token")
		}
		if t.Failed() {
			t.Logf("pulsync serve logged:\n%s\nGitea logged:\n%s", p.server.Output(), forge.Log())
		}
	})
	_, err = p.server.AwaitRun(ctx, 0)
	p.check(err)
	p.Holds(ttlPath, "60")
	p.News()
	p.Proxy.Take()

	p.call(http.MethodPost, "/hooks", gitea.Fields{
		"type": "gitea", "active": true, "events": []string{"push", "pull_request"},
		"config": gitea.Fields{"url": p.server.WebhookURL(), "content_type": encoding, "secret": webhookSecret},
	}, nil)
	return p
}

func withTTL(ttl string) string { return rig.YAML(rig.Namespace("messageTTL: " + ttl)) }

func (p *project) call(method, path string, body gitea.Fields, reply any) {
	p.T.Helper()
	p.check(ada.Call(method, "/repos/"+p.name+path, body, reply))
}

func (p *project) git(args ...string) {
	p.T.Helper()
	_, err := p.clone.Git(args...)
	p.check(err)
}

func (p *project) commit(file, content string) (sha string) {
	p.T.Helper()
	sha, err := p.clone.Commit("Change "+file, map[string]string{file: p.Expand(content)})
	p.check(err)
	return sha
}

// push commits on top of whatever is checked out.
func (p *project) push(branch, file, content string) (sha string) {
	p.T.Helper()
	sha = p.commit(file, content)
	p.git("push", ada.PushURL(p.name), "HEAD:refs/heads/"+branch)
	return sha
}

type pullRequest struct {
	Number      int
	MergeCommit string `json:"merge_commit_sha"`
}

func (p *project) open(by *gitea.User, head string) (number int) {
	p.T.Helper()
	var pull pullRequest
	// Gitea learns of a pushed branch a moment after the push returns.
	p.await("a pull request from "+head, func() error {
		return by.Call(http.MethodPost, "/repos/"+p.name+"/pulls", gitea.Fields{"title": "A change", "head": head, "base": gitrepo.Branch}, &pull)
	})
	return pull.Number
}

func (p *project) merge(number int) (sha string) {
	p.T.Helper()
	path := fmt.Sprintf("/pulls/%d", number)
	p.await("the merge", func() error {
		return ada.Call(http.MethodPost, "/repos/"+p.name+path+"/merge", gitea.Fields{"Do": "merge"}, nil)
	})
	var pull pullRequest
	p.call(http.MethodGet, path, nil, &pull)
	return pull.MergeCommit
}

type status struct{ Context, Status, Description string }

// statuses has the latest of each context.
func (p *project) statuses(sha string) []status {
	p.T.Helper()
	var combined struct{ Statuses []status }
	p.call(http.MethodGet, "/commits/"+sha+"/status", nil, &combined)
	return combined.Statuses
}

// wantStatus waits for a verdict, and demands that it is this one.
func (p *project) wantStatus(sha, name, want string) {
	p.T.Helper()
	var got status
	p.await("the status "+name, func() error {
		statuses := p.statuses(sha)
		for _, got = range statuses {
			if got.Context == name && got.Status != "pending" {
				return nil
			}
		}
		return fmt.Errorf("%s has %+v", sha, statuses)
	})
	if got.Status != want || got.Description == "" {
		p.T.Fatalf("the status is %+v, want %s and a description", got, want)
	}
}

type comment struct {
	ID   int64
	Body string
}

func (p *project) comments(number int) (comments []comment) {
	p.T.Helper()
	p.call(http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil, &comments)
	return comments
}

// wantComment waits until the pull request's only comment has each of the texts.
func (p *project) wantComment(number int, texts ...string) (only comment) {
	p.T.Helper()
	p.await("the comment", func() error {
		comments := p.comments(number)
		if len(comments) != 1 {
			return fmt.Errorf("the comments are %+v, want one", comments)
		}
		only = comments[0]
		for _, text := range texts {
			if !strings.Contains(only.Body, p.Expand(text)) {
				return fmt.Errorf("it lacks %q:\n%s", text, only.Body)
			}
		}
		return nil
	})
	return only
}

func (p *project) wantNoWrites() {
	p.T.Helper()
	if writes := p.Proxy.Take().Writes(); len(writes) > 0 {
		p.T.Fatalf("the broker was written: %q", writes.Strings())
	}
}

func (p *project) await(what string, try func() error) {
	p.T.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			p.T.Fatalf("waited %s for %s: %v", patience, what, err)
		}
	}
}

func (p *project) check(err error) {
	p.T.Helper()
	if err != nil {
		p.T.Fatal(err)
	}
}
