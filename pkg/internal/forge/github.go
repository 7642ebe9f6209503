package forge

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

type github struct{}

// GitHubPush has the fields of GitHub's push event that are read. The types of the others vary.
type GitHubPush struct {
	Ref     string `json:"ref"`
	Deleted bool   `json:"deleted,omitempty"`
}

func (github) Verify(delivery Delivery, secret string) bool {
	digits, found := strings.CutPrefix(delivery.Header.Get("X-Hub-Signature-256"), "sha256=")
	return found && validHMAC(digits, secret, delivery.Body)
}

func (github) Parse(delivery Delivery) (Notice, error) {
	notice := Notice{ID: delivery.Header.Get("X-GitHub-Delivery")}
	switch delivery.Header.Get("X-GitHub-Event") {
	case "push":
	case "":
		return Notice{}, errors.New("the X-GitHub-Event header is missing")
	default:
		return notice, nil
	}

	payload, err := jsonPayload(delivery.Body)
	if err != nil {
		return Notice{}, err
	}
	var push GitHubPush
	if err := json.Unmarshal(payload, &push); err != nil {
		return Notice{}, fmt.Errorf("read the push event: %w", err)
	}
	if push.Ref == "" {
		return Notice{}, errors.New("the push event has no ref")
	}
	if branch, found := strings.CutPrefix(push.Ref, "refs/heads/"); found && !push.Deleted {
		notice.Branches = []string{branch}
	}
	return notice, nil
}

func validHMAC(hexDigits, secret string, body []byte) bool {
	signature, err := hex.DecodeString(hexDigits)
	if err != nil || secret == "" {
		return false
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hmac.Equal(signature, mac.Sum(nil))
}

// jsonPayload goes by the body, because curl and some relays label JSON as a form.
func jsonPayload(body []byte) ([]byte, error) {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return body, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil || !form.Has("payload") {
		return nil, errors.New("the body is neither a JSON object nor a form with a payload field")
	}
	return []byte(form.Get("payload")), nil
}
