package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// defaultAddress needs the configured root to tell GitLab's path prefix from a group, since groups can nest.
func (gitlab) defaultAddress(r remote, root string) address {
	at := address{r.site + "/api/v4", r.path}
	if r.host == "altssh.gitlab.com" {
		at.root = "https://gitlab.com/api/v4"
	}
	folder := parseRemote(strings.TrimSuffix(root, "/api/v4")).path
	if !r.ssh && len(folder) < len(r.path) && slices.Equal(folder, r.path[:len(folder)]) {
		at.repository = r.path[len(folder):]
	}
	return at
}

func (gitlab) open(a *api, at address) repository {
	a.scopes = "the scope api, and a role that may push or merge to the branch (Developer, or Maintainer if it is protected)"
	return gitlabProject{api: a, path: "/projects/" + url.PathEscape(strings.Join(at.repository, "/"))}
}

type gitlabProject struct {
	*api
	path string
}

type gitlabNote struct {
	ID     int64
	Body   string
	System bool
	Author numericID
}

func (n gitlabNote) comment() comment { return comment{id: n.ID, author: n.Author.key(), body: n.Body} }

var gitlabStates = map[State]string{Pending: "pending", Success: "success", Failure: "failed"}

func (p gitlabProject) SetStatus(ctx context.Context, commit string, status Status) error {
	state := gitlabStates[status.State]
	job := map[string]string{
		"state":       state,
		"name":        shortenKey(status.Context, 255),
		"description": shorten(oneLine(status.Description), 255),
	}
	// Without a ref GitLab takes the commit's newest pipeline, or else the first branch that contains the commit.
	// That suits a merge request, whose pipeline may be its branch's or its own.
	if branch, found := status.branch(); found {
		job["ref"] = branch
	}
	err := p.send(ctx, http.MethodPost, p.path+"/statuses/"+url.PathEscape(commit), job)
	if isRefusal(err, http.StatusBadRequest, "Cannot transition status") && isRefusal(err, http.StatusBadRequest, "from :"+state) {
		return nil
	}
	return err
}

func (p gitlabProject) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var reply struct {
		State, SHA    string
		Target        string `json:"target_branch"`
		SourceProject int64  `json:"source_project_id"`
		TargetProject int64  `json:"target_project_id"`
	}
	if err := p.get(ctx, fmt.Sprintf("%s/merge_requests/%d", p.path, number), &reply); err != nil {
		return PullRequest{}, err
	}
	if reply.State == "" || reply.Target == "" {
		return PullRequest{}, unexpectedReply("a merge request")
	}
	return PullRequest{
		Open: reply.State == "opened", Fork: isFork(reply.SourceProject, reply.TargetProject),
		Target: reply.Target, Ref: fmt.Sprintf("refs/merge-requests/%d/head", number), Head: reply.SHA,
	}, nil
}

func (gitlabProject) CommentLimit() int { return 1_000_000 }

func (p gitlabProject) notes(number int) string {
	return fmt.Sprintf("%s/merge_requests/%d/notes", p.path, number)
}

func (p gitlabProject) comments(ctx context.Context, number int, cursor string) (page []comment, next string, err error) {
	var reply []gitlabNote
	header, err := p.call(ctx, http.MethodGet, p.notes(number)+"?sort=asc&per_page=100&page="+cmp.Or(cursor, "1"), nil, &reply)
	for _, note := range reply {
		if !note.System {
			page = append(page, note.comment())
		}
	}
	return page, nextPage(cursor, header), err
}

func (p gitlabProject) addComment(ctx context.Context, number int, body string) (comment, error) {
	var reply gitlabNote
	_, err := p.call(ctx, http.MethodPost, p.notes(number), map[string]string{"body": body}, &reply)
	return reply.comment(), err
}

func (p gitlabProject) editComment(ctx context.Context, number int, old comment, body string) error {
	return p.send(ctx, http.MethodPut, fmt.Sprintf("%s/%d", p.notes(number), old.id), map[string]string{"body": body})
}

func (p gitlabProject) deleteComment(ctx context.Context, number int, old comment) error {
	return p.send(ctx, http.MethodDelete, fmt.Sprintf("%s/%d", p.notes(number), old.id), nil)
}
