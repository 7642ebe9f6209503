package forge

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

type gitlab struct{}

func (gitlab) Verify(delivery Delivery, secret string) bool {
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

func (gitlab) Parse(delivery Delivery) (notice Notice, err error) {
	header := delivery.Header
	notice.ID = cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key"), header.Get("X-Gitlab-Event-UUID"))
	switch header.Get("X-Gitlab-Event") {
	case "Push Hook":
		err = readPush(delivery, &notice)
	case "Merge Request Hook":
		err = readMergeRequest(delivery, &notice)
	case "":
		err = missingHeader("X-Gitlab-Event")
	}
	return notice, err
}

func readMergeRequest(delivery Delivery, notice *Notice) error {
	var event struct {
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
	if err := delivery.decode(&event); err != nil {
		return err
	}
	request := event.Request
	// Older GitLab versions signal a new target only by resetting the merge status, to a value that depends on whether there was a conflict.
	recheck := slices.Contains([]string{"unchecked", "cannot_be_merged_recheck"}, event.Changes.MergeStatus.Current)
	moved := request.OldRev != "" || event.Changes.Target != nil || recheck
	if request.Action == "open" || request.Action == "reopen" || request.Action == "update" && moved && request.State == "opened" {
		return notice.setPullRequest(request.IID, request.Target)
	}
	return nil
}
