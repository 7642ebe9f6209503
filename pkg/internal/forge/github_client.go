package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

func (github) implied(r remote, _ string) address {
	base, repository := r.split()
	switch {
	case r.host == "github.com", r.host == "ssh.github.com", r.host == "www.github.com":
		return address{"https://api.github.com", repository}
	case strings.HasSuffix(r.host, ".ghe.com"):
		return address{"https://api." + r.host, repository}
	default:
		return address{base + "/api/v3", repository}
	}
}

func (github) open(a *api, at address) repository {
	a.scopes = `write access to "Commit statuses" and "Pull requests" (a classic token: the scope repo)`
	return githubRepository{api: a, path: "/repos/" + escapePath(at.repository), descriptionLimit: 140}
}

// githubRepository also serves Gitea, whose API follows GitHub's.
type githubRepository struct {
	*api
	path             string
	descriptionLimit int
}

// numbered is a user or a repository. Its id is 0 when the forge gave none.
type numbered struct {
	ID int64 `json:"id"`
}

func (n numbered) key() string {
	if n.ID == 0 {
		return ""
	}
	return strconv.FormatInt(n.ID, 10)
}

// isFork counts a repository that cannot be told as another one.
func isFork[ID comparable](source, target ID) bool {
	var unknown ID
	return source == unknown || source != target
}

type githubComment struct {
	ID   int64    `json:"id"`
	Body string   `json:"body"`
	User numbered `json:"user"`
}

func (c githubComment) comment() comment {
	return comment{id: c.ID, author: c.User.key(), body: c.Body}
}

func (r githubRepository) SetStatus(ctx context.Context, commit string, status Status) error {
	_, err := r.call(ctx, http.MethodPost, r.path+"/statuses/"+url.PathEscape(commit), map[string]string{
		"state":       string(status.State),
		"context":     shortenKey(status.Context, 255),
		"description": shorten(withoutFourByteRunes(oneLine(status.Description)), r.descriptionLimit),
	}, nil)
	return err
}

// withoutFourByteRunes replaces what GitHub refuses in a description.
func withoutFourByteRunes(text string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, text)
}

func (r githubRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var reply struct {
		State string `json:"state"`
		// Flow is Forgejo's, and 1 for AGit.
		Flow       int `json:"flow"`
		Head, Base struct {
			Ref  string   `json:"ref"`
			SHA  string   `json:"sha"`
			Repo numbered `json:"repo"`
		}
	}
	if _, err := r.call(ctx, http.MethodGet, fmt.Sprintf("%s/pulls/%d", r.path, number), nil, &reply); err != nil {
		return PullRequest{}, err
	}
	if reply.State == "" || reply.Base.Ref == "" {
		return PullRequest{}, foreignReply("a pull request")
	}
	// Where there is no head branch, Gitea gives the pull request's own ref in place of the branch's name.
	hasNoBranch := strings.HasPrefix(reply.Head.Ref, "refs/") || reply.Flow != 0
	return PullRequest{
		Open: reply.State == "open", Fork: hasNoBranch || isFork(reply.Head.Repo.ID, reply.Base.Repo.ID),
		Target: reply.Base.Ref, Ref: fmt.Sprintf("refs/pull/%d/head", number), Head: reply.Head.SHA,
	}, nil
}

func (githubRepository) CommentLimit() int { return 65536 }

func (r githubRepository) user(ctx context.Context) (string, error) {
	var user numbered
	_, err := r.call(ctx, http.MethodGet, "/user", nil, &user)
	return user.key(), err
}

func (r githubRepository) comments(ctx context.Context, number int, cursor string) ([]comment, string, error) {
	var reply []githubComment
	header, err := r.call(ctx, http.MethodGet, fmt.Sprintf("%s/issues/%d/comments?per_page=100&page=%s", r.path, number, cmp.Or(cursor, "1")), nil, &reply)
	page := make([]comment, len(reply))
	for i, c := range reply {
		page[i] = c.comment()
	}
	return page, pageAfter(cursor, header), err
}

func pageAfter(cursor string, header http.Header) string {
	if !hasNextPage(header) {
		return ""
	}
	page, _ := strconv.Atoi(cmp.Or(cursor, "1"))
	return strconv.Itoa(page + 1)
}

func (r githubRepository) addComment(ctx context.Context, number int, body string) (comment, error) {
	var reply githubComment
	_, err := r.call(ctx, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", r.path, number), map[string]string{"body": body}, &reply)
	return reply.comment(), err
}

func (r githubRepository) editComment(ctx context.Context, _ int, old comment, body string) error {
	_, err := r.call(ctx, http.MethodPatch, fmt.Sprintf("%s/issues/comments/%d", r.path, old.id), map[string]string{"body": body}, nil)
	return err
}

func (r githubRepository) deleteComment(ctx context.Context, _ int, old comment) error {
	_, err := r.call(ctx, http.MethodDelete, fmt.Sprintf("%s/issues/comments/%d", r.path, old.id), nil, nil)
	return err
}
