package forge

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var gitlab = &Forge{
	Verify:         verifyGitLab,
	idHeaders:      []string{"Webhook-Id", "Idempotency-Key", "X-Gitlab-Event-UUID"},
	eventHeaders:   []string{"X-Gitlab-Event"},
	events:         eventReaders{"Push Hook": read[refPush], "Merge Request Hook": read[mergeRequestEvent]},
	scopes:         "the scope api, and a role that may push or merge to the branch (Developer, or Maintainer if it is protected)",
	commentLimit:   1_000_000,
	defaultAddress: gitlabAddress,
	open:           openGitLab,
}

func verifyGitLab(delivery Delivery, secret string) bool {
	// Hashes are compared so that timing does not reveal the secret's length.
	got, want := sha256.Sum256([]byte(delivery.Header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(secret))
	return secret != "" && hmac.Equal(got[:], want[:]) || signedWithToken(delivery, secret)
}

// signedWithToken checks a Standard Webhooks signature. It accepts any timestamp, because a replay only triggers one more run.
func signedWithToken(delivery Delivery, token string) bool {
	encoded, isSigningToken := strings.CutPrefix(token, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	id, timestamp := delivery.Header.Get("Webhook-Id"), delivery.Header.Get("Webhook-Timestamp")
	// With a dot in the id or the timestamp, part of the signed body could be passed off as a header.
	if !isSigningToken || err != nil || len(key) == 0 || strings.Contains(id+timestamp, ".") {
		return false
	}
	want := "v1," + base64.StdEncoding.EncodeToString(mac(key, slices.Concat([]byte(id+"."+timestamp+"."), delivery.Body)))
	signatures := strings.Fields(strings.Join(delivery.Header.Values("Webhook-Signature"), " "))
	return slices.ContainsFunc(signatures, func(got string) bool { return hmac.Equal([]byte(got), []byte(want)) })
}

type mergeRequestEvent struct {
	Request struct {
		IID                   int
		Action, State, OldRev string
		Target                string `json:"target_branch"`
	} `json:"object_attributes"`
	Changes struct {
		Target      *json.RawMessage         `json:"target_branch"`
		MergeStatus struct{ Current string } `json:"merge_status"`
	}
}

func (event mergeRequestEvent) addTo(notice *Notice) error {
	request := event.Request
	// Older GitLab versions signal a new target only by resetting the merge status, to a value that depends on whether there was a conflict.
	recheck := slices.Contains([]string{"unchecked", "cannot_be_merged_recheck"}, event.Changes.MergeStatus.Current)
	moved := request.OldRev != "" || event.Changes.Target != nil || recheck
	if request.Action == "open" || request.Action == "reopen" || request.Action == "update" && moved && request.State == "opened" {
		return notice.setPullRequest(request.IID, request.Target)
	}
	return nil
}

// gitlabAddress needs the configured root to tell GitLab's path prefix from a group, since groups can nest.
func gitlabAddress(r remote, root string) address {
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

func openGitLab(a *api, at address) repository {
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
	// GitLab refuses to set the state that the commit already has.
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

func (p gitlabProject) notesPath(number int) string {
	return fmt.Sprintf("%s/merge_requests/%d/notes", p.path, number)
}

func (p gitlabProject) comments(ctx context.Context, number int, cursor string) (page []comment, next string, err error) {
	var reply []gitlabNote
	header, err := p.call(ctx, http.MethodGet, p.notesPath(number)+"?sort=asc&per_page=100&page="+cmp.Or(cursor, "1"), nil, &reply)
	for _, note := range reply {
		if !note.System {
			page = append(page, note.comment())
		}
	}
	return page, nextPage(cursor, header), err
}

func (p gitlabProject) addComment(ctx context.Context, number int, body string) (comment, error) {
	var reply gitlabNote
	_, err := p.call(ctx, http.MethodPost, p.notesPath(number), map[string]string{"body": body}, &reply)
	return reply.comment(), err
}

func (p gitlabProject) editComment(ctx context.Context, number int, old comment, body string) error {
	return p.send(ctx, http.MethodPut, fmt.Sprintf("%s/%d", p.notesPath(number), old.id), map[string]string{"body": body})
}

func (p gitlabProject) deleteComment(ctx context.Context, number int, old comment) error {
	return p.send(ctx, http.MethodDelete, fmt.Sprintf("%s/%d", p.notesPath(number), old.id), nil)
}
