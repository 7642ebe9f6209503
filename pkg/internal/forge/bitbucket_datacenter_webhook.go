package forge

import (
	"cmp"
	"errors"
	"strings"
)

type bitbucketDataCenter struct{}

// dataCenterPullRequest is the same in deliveries and in the API.
type dataCenterPullRequest struct {
	ID             int
	State          string
	FromRef, ToRef struct {
		ID         string
		Repository numericID
	}
}

func (r dataCenterPullRequest) target() string { return strings.TrimPrefix(r.ToRef.ID, "refs/heads/") }

// IsUnsignedPing reports whether the delivery is Bitbucket Data Center's connection test, which is never signed.
func IsUnsignedPing(forge Forge, delivery Delivery) bool {
	return forge == bitbucketDataCenter{} && delivery.Header.Get("X-Event-Key") == "diagnostics:ping" &&
		delivery.Header.Get("X-Hub-Signature") == ""
}

func (bitbucketDataCenter) Verify(delivery Delivery, secret string) bool {
	return delivery.hasSignature("X-Hub-Signature", secret)
}

func (bitbucketDataCenter) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = delivery.Header.Get("X-Request-Id")
	switch delivery.Header.Get("X-Event-Key") {
	case "repo:refs_changed":
		err = readChangedRefs(delivery, &notice)
	case "pr:opened", "pr:from_ref_updated", "pr:modified":
		err = readDataCenterPullRequest(delivery, &notice)
	case "":
		err = missingHeader("X-Event-Key")
	}
	return notice, err
}

func readChangedRefs(delivery Delivery, notice *Notice) error {
	var event struct {
		Changes []struct {
			Ref         struct{ ID string }
			RefID, Type string
		}
	}
	if err := delivery.decode(&event); err != nil {
		return err
	}
	if event.Changes == nil {
		return errors.New("the push event has no changes")
	}
	for _, change := range event.Changes {
		if err := notice.addRef(cmp.Or(change.Ref.ID, change.RefID), change.Type == "DELETE"); err != nil {
			return err
		}
	}
	return nil
}

func readDataCenterPullRequest(delivery Delivery, notice *Notice) error {
	var event struct {
		PullRequest dataCenterPullRequest
		// PreviousTarget comes with every pr:modified, also when only the title changed.
		PreviousTarget struct{ ID string }
	}
	if err := delivery.decode(&event); err != nil {
		return err
	}
	request := event.PullRequest
	if request.State != "OPEN" || event.PreviousTarget.ID == request.ToRef.ID {
		return nil
	}
	return notice.setPullRequest(request.ID, request.target())
}
