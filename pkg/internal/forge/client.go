package forge

import (
	"context"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/config"
)

// Client tells one repository on a forge what pulsync did or would do.
type Client interface {
	// SetStatus sets a commit's status. It shortens the texts to the forge's limits.
	SetStatus(ctx context.Context, commit string, status Status) error
	// PullRequest reads a pull request as it is now.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// Comment edits the comment that our own user wrote with this marker in it, or else writes one. Body contains the marker.
	Comment(ctx context.Context, number int, marker, body string) error
	// EditComment is Comment, but does nothing if no comment has the marker.
	EditComment(ctx context.Context, number int, marker, body string) error
	// CommentLimit is the most bytes that a comment may have.
	CommentLimit() int
}

// host is a Forge that has an API.
type host interface {
	// implied is the address that a Git URL suggests. Root is the configured one, or empty.
	implied(r remote, root string) address
	open(a *api, at address) repository
}

// NewClient makes no request. It returns nil if git has no forge token, or its forge has no API.
func NewClient(git config.Git) (Client, error) {
	if git.ForgeToken.Reveal() == "" && git.ForgeTokenFile == "" {
		return nil, nil
	}
	forge, err := Named(git.Forge)
	if err != nil {
		return nil, err
	}
	host, hasAPI := forge.(host)
	if !hasAPI {
		return nil, nil
	}
	at, err := locate(git, host)
	if err != nil {
		return nil, err
	}
	a, err := newAPI(git, at.root)
	if err != nil {
		return nil, err
	}
	return &client{repository: host.open(a, at)}, nil
}

// State is a commit status's, in our words.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Status is one commit status.
type Status struct {
	// Context tells it from the commit's other statuses.
	Context     string
	State       State
	Description string
	// Ref is the full name under which the commit was fetched. A commit can be on several branches, and some forges keep a status for each.
	Ref string
}

// branch is Ref's short name, if Ref is a branch.
func (s Status) branch() (name string, found bool) {
	name, found = strings.CutPrefix(s.Ref, "refs/heads/")
	return name, found && name != ""
}

// PullRequest is what the forge itself says of one.
type PullRequest struct {
	Open bool
	// Fork means that its head is not known to be a branch of the repository. Only those who may write can push to a
	// branch, while anyone who may read can fork, or on Gitea and Forgejo push to refs/for/BRANCH (the AGit flow).
	Fork bool
	// Target is the short name of the branch that it would be merged into.
	Target string
	// Ref is the full name under which its head can be fetched from the configured repository.
	// It is empty for a fork on Bitbucket Cloud, which has none.
	Ref string
	// Head is its last commit, or empty if the forge gives no whole id. What Ref leads to counts for more.
	Head string
}
