package gitrepo

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

// Deliver posts a push to a webhook as GitHub would, and returns the status of the answer, whatever it is.
func Deliver(ctx context.Context, webhookURL, secret, deliveryID, branch, sha string) (status int, err error) {
	body := fmt.Appendf(nil, `{"ref":%q,"after":%q,"deleted":false}`, "refs/heads/"+branch, sha)
	status, _, err = service.Send(ctx, http.DefaultClient, http.MethodPost, webhookURL, body,
		"X-GitHub-Event", "push", "X-GitHub-Delivery", deliveryID, "X-Hub-Signature-256", Sign(secret, body))
	if status != 0 {
		return status, nil
	}
	return 0, err
}

// Sign returns GitHub's X-Hub-Signature-256 for a body.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
