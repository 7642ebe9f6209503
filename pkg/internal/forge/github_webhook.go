package forge

import "encoding/json"

type github struct{}

// GitHubPush has the fields of GitHub's push event that are read. The types of the others vary.
type GitHubPush struct {
	Ref     string `json:"ref"`
	Deleted bool   `json:"deleted,omitempty"`
}

func (github) Verify(delivery Delivery, secret string) bool {
	return delivery.hasSignature("X-Hub-Signature-256", secret)
}

func (github) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = delivery.Header.Get("X-GitHub-Delivery")
	switch delivery.Header.Get("X-GitHub-Event") {
	case "push":
		var push GitHubPush
		if err = delivery.decode(&push); err == nil {
			err = notice.addRef(push.Ref, push.Deleted)
		}
	case "pull_request":
		err = readGitHubPullRequest(delivery, &notice)
	case "":
		err = missingHeader("X-GitHub-Event")
	}
	return notice, err
}

// readGitHubPullRequest also reads Gitea's event, which uses "synchronized" and "changes.ref".
func readGitHubPullRequest(delivery Delivery, notice *Notice) error {
	var event struct {
		Action      string
		Number      int
		Changes     struct{ Base, Ref *json.RawMessage }
		PullRequest struct {
			State string
			Base  struct{ Ref string }
		} `json:"pull_request"`
	}
	if err := delivery.decode(&event); err != nil {
		return err
	}
	switch event.Action {
	case "opened", "reopened", "synchronize", "synchronized":
	case "edited":
		if event.Changes.Base == nil && event.Changes.Ref == nil {
			return nil
		}
	default:
		return nil
	}
	if event.PullRequest.State == "closed" {
		return nil
	}
	return notice.setPullRequest(event.Number, event.PullRequest.Base.Ref)
}
