package forge

import "errors"

type bitbucketCloud struct{}

// cloudPullRequest is the same in deliveries and in the API.
type cloudPullRequest struct {
	ID                  int
	State               string
	Source, Destination struct {
		Branch     struct{ Name string }
		Repository struct{ UUID string }
	}
}

func (bitbucketCloud) Verify(delivery Delivery, secret string) bool {
	return delivery.hasSignature("X-Hub-Signature", secret)
}

func (bitbucketCloud) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = delivery.Header.Get("X-Request-UUID")
	switch delivery.Header.Get("X-Event-Key") {
	case "repo:push":
		err = readCloudPush(delivery, &notice)
	case "pullrequest:created", "pullrequest:updated":
		var event struct{ PullRequest cloudPullRequest }
		if err = delivery.decode(&event); err == nil && event.PullRequest.State == "OPEN" {
			err = notice.setPullRequest(event.PullRequest.ID, event.PullRequest.Destination.Branch.Name)
		}
	case "":
		err = missingHeader("X-Event-Key")
	}
	return notice, err
}

func readCloudPush(delivery Delivery, notice *Notice) error {
	var event struct {
		Push struct {
			// New is null for a deleted ref.
			Changes []struct{ New struct{ Type, Name string } }
		}
	}
	if err := delivery.decode(&event); err != nil {
		return err
	}
	if event.Push.Changes == nil {
		return errors.New("the push event has no changes")
	}
	for _, change := range event.Push.Changes {
		if change.New.Type == "branch" && change.New.Name != "" {
			notice.Branches = append(notice.Branches, change.New.Name)
		}
	}
	return nil
}
