package review_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/handler/review"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// notebook is a forge with one pull request.
type notebook struct {
	mu       sync.Mutex
	request  forge.PullRequest
	statuses []string
	commit   string
	refs     []string
	comment  string
	// hang holds every status until it is closed, and refusal answers it.
	hang    chan struct{}
	refusal error
}

func (n *notebook) SetStatus(_ context.Context, commit string, status forge.Status) error {
	if n.hang != nil {
		<-n.hang
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.refusal == nil {
		n.commit, n.statuses = commit, append(n.statuses, status.Context+" "+string(status.State)+": "+status.Description)
		n.refs = append(n.refs, status.Ref)
	}
	return n.refusal
}

func (n *notebook) PullRequest(context.Context, int) (forge.PullRequest, error) {
	return n.request, nil
}

func (n *notebook) Comment(_ context.Context, _ int, _, body string) error {
	n.comment = body
	return nil
}

func (n *notebook) EditComment(_ context.Context, _ int, marker, body string) error {
	if strings.Contains(n.comment, marker) {
		n.comment = body
	}
	return nil
}

func (*notebook) CommentLimit() int { return 65536 }

type bench struct {
	*rig.Rig
	repo       *gitrepo.Repo
	repository *git.Repository
	source     config.Source
	forge      *notebook
	reviewer   *review.Reviewer
}

func newBench(t *testing.T) *bench {
	b := &bench{Rig: rig.New(t), forge: &notebook{request: forge.PullRequest{Open: true, Target: gitrepo.Branch, Ref: "refs/heads/proposal"}}}
	var err error
	b.repo, err = gitrepo.Init(t.TempDir())
	b.must(err)
	b.source = config.Source{Name: "prod", Connection: config.DefaultName, Git: &config.Git{URL: b.repo.URL(), Branch: gitrepo.Branch}}
	b.repository, err = git.New(*b.source.Git)
	b.must(err)
	b.restart()
	return b
}

// restart forgets what was posted, and takes up changes to the source's settings.
func (b *bench) restart() { b.reviewer = review.New(b.App, b.source, b.repository, b.forge) }

func (b *bench) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b *bench) git(args ...string) {
	b.T.Helper()
	_, err := b.repo.Git(args...)
	b.must(err)
}

func (b *bench) commit(file, text string) string {
	b.T.Helper()
	sha, err := b.repo.Commit("change", map[string]string{file: b.Expand(text)})
	b.must(err)
	return sha
}

func (b *bench) run(cause string) error {
	return b.reviewer.Apply(b.T.Context(), reconcile.Job{Source: b.source, Fetch: b.repository.Fetch}, trigger.Hint{Source: "prod", Trigger: cause}, nil)
}

// propose makes the pull request one commit on top of the branch.
func (b *bench) propose(file, text string) string {
	b.T.Helper()
	b.git("checkout", "-B", "proposal")
	defer b.git("checkout", gitrepo.Branch)
	return b.commit(file, text)
}

// plan demands that nothing is written, and gives the comment's two parts.
func (b *bench) plan(status string) (own, existing string) {
	b.T.Helper()
	b.Proxy.Take()
	b.forge.statuses = nil
	b.must(b.reviewer.Plan(b.T.Context(), 1))
	if writes := b.Proxy.Take().Writes(); len(writes) > 0 {
		b.T.Errorf("the plan sent %v", writes.Strings())
	}
	b.posted("pulsync/prod/plan pending", "pulsync/prod/plan "+status)
	own, existing, _ = strings.Cut(b.Contract(b.forge.comment), "<details>")
	return own, existing
}

// posted demands how each status since the last call begins.
func (b *bench) posted(want ...string) {
	b.T.Helper()
	b.forge.mu.Lock()
	defer b.forge.mu.Unlock()
	got := b.forge.statuses
	b.forge.statuses = nil
	if len(got) != len(want) {
		b.T.Fatalf("got %q, want %q", got, want)
	}
	for i := range got {
		if !strings.HasPrefix(b.Contract(got[i]), want[i]) {
			b.T.Fatalf("got %q, want %q\n%s", got, want, b.forge.comment)
		}
	}
}

func (b *bench) inOrder(text string, wants ...string) {
	b.T.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			b.T.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func (b *bench) omits(text string, unwanted ...string) {
	b.T.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			b.T.Errorf("%q is in:\n%s", word, text)
		}
	}
}
