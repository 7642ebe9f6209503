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

func (bitbucketDataCenter) defaultAddress(r remote, _ string) address {
	base, repository := r.split()
	if !r.ssh && len(r.path) > 2 {
		base = strings.TrimSuffix(base, "/scm")
	}
	return address{base + "/rest/api/latest", repository}
}

func (bitbucketDataCenter) open(a *api, at address) repository {
	a.scopes = "the permission Repository read, as an HTTP access token"
	site, _, _ := strings.Cut(at.root, "/rest/api/")
	path := "/projects/" + url.PathEscape(at.repository[0]) + "/repos/" + url.PathEscape(at.repository[1])
	return dataCenterRepository{api: a, path: path, webURL: site + path}
}

type dataCenterRepository struct {
	*api
	path, webURL string
}

type dataCenterComment struct {
	ID, Version int64
	Text        string
	Author      numericID
}

func (c dataCenterComment) comment() comment {
	return comment{id: c.ID, version: c.Version, author: c.Author.key(), body: c.Text}
}

func (r dataCenterRepository) SetStatus(ctx context.Context, commit string, status Status) error {
	build := buildStatus(status, 255, r.webURL, commit)
	// The merge check "Required builds" matches the parent, never the key.
	build["parent"] = build["key"]
	if _, found := status.branch(); found {
		build["ref"] = status.Ref
	}
	return r.send(ctx, http.MethodPost, r.path+"/commits/"+url.PathEscape(commit)+"/builds", build)
}

func (r dataCenterRepository) pullPath(number int) string {
	return fmt.Sprintf("%s/pull-requests/%d", r.path, number)
}

func (r dataCenterRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var reply dataCenterPullRequest
	if err := r.get(ctx, r.pullPath(number), &reply); err != nil {
		return PullRequest{}, err
	}
	if reply.State == "" || reply.target() == "" {
		return PullRequest{}, unexpectedReply("a pull request")
	}
	isBranch := strings.HasPrefix(reply.FromRef.ID, "refs/heads/")
	request := PullRequest{
		Open: reply.State == "OPEN", Fork: !isBranch || isFork(reply.FromRef.Repository.ID, reply.ToRef.Repository.ID),
		Target: reply.target(), Ref: fmt.Sprintf("refs/pull-requests/%d/from", number),
	}
	// The branch is fetched if possible, because the pull request's own ref can lag behind the delivery.
	if !request.Fork {
		request.Ref = reply.FromRef.ID
	}
	return request, nil
}

// dataCenterCommentLimit comes from the server's error message, which asks for "less than 32768 characters".
const dataCenterCommentLimit = 32767

func (dataCenterRepository) CommentLimit() int { return dataCenterCommentLimit }

// user reads a header that every authenticated reply has, because no endpoint returns the token's user.
func (r dataCenterRepository) user(ctx context.Context) (string, error) {
	header, err := r.call(ctx, http.MethodGet, r.path, nil, nil)
	return header.Get("X-AUSERID"), err
}

// comments reads the activities, because the comments endpoint lists only the comments on a file.
func (r dataCenterRepository) comments(ctx context.Context, number int, cursor string) (page []comment, next string, err error) {
	var reply struct {
		Values []struct {
			CommentAction string
			Comment       dataCenterComment
		}
		IsLastPage    bool
		NextPageStart int
	}
	if err := r.get(ctx, r.pullPath(number)+"/activities?limit=100&start="+cmp.Or(cursor, "0"), &reply); err != nil {
		return nil, "", err
	}
	if !reply.IsLastPage && reply.NextPageStart == 0 {
		return nil, "", unexpectedReply("a page of activities")
	}
	for _, activity := range reply.Values {
		if activity.CommentAction == "ADDED" {
			page = append(page, activity.Comment.comment())
		}
	}
	if !reply.IsLastPage {
		next = strconv.Itoa(reply.NextPageStart)
	}
	return page, next, nil
}

func (r dataCenterRepository) addComment(ctx context.Context, number int, body string) (comment, error) {
	var reply dataCenterComment
	_, err := r.call(ctx, http.MethodPost, r.pullPath(number)+"/comments", map[string]string{"text": body}, &reply)
	return reply.comment(), err
}

func (r dataCenterRepository) editComment(ctx context.Context, number int, old comment, body string) error {
	edit := struct {
		Text    string `json:"text"`
		Version int64  `json:"version"`
	}{body, old.version}
	return r.send(ctx, http.MethodPut, fmt.Sprintf("%s/comments/%d", r.pullPath(number), old.id), edit)
}

func (r dataCenterRepository) deleteComment(ctx context.Context, number int, old comment) error {
	return r.send(ctx, http.MethodDelete, fmt.Sprintf("%s/comments/%d?version=%d", r.pullPath(number), old.id, old.version), nil)
}
