package forge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
)

const checkAddress = "check PULSYNC_FORGE, PULSYNC_FORGE_URL and PULSYNC_FORGE_REPOSITORY"

// requestError wraps nothing, so that no text escapes redaction.
type requestError struct {
	request, cause, remedy string
	// status is 0 unless the forge refused.
	status  int
	passing bool
}

func (e *requestError) Error() string {
	text := e.request + ": " + shorten(oneLine(e.cause), 300)
	if e.remedy != "" {
		text += ": " + e.remedy
	}
	return text
}

func (e *requestError) redact(secrets []string) {
	for _, text := range secrets {
		if text != "" {
			e.request = strings.ReplaceAll(e.request, text, secret.Mask)
			e.cause = strings.ReplaceAll(e.cause, text, secret.Mask)
		}
	}
}

// IsTransient reports whether the forge is unreachable, failing or limiting the rate.
func (e *requestError) IsTransient() bool { return e.passing }

// refusedWith reports whether the forge refused for good, with this status and these words.
func refusedWith(err error, status int, words string) bool {
	failure, found := errors.AsType[*requestError](err)
	return found && !failure.passing && failure.status == status && strings.Contains(failure.cause, words)
}

func unanswered(err error) *requestError {
	if outer, found := errors.AsType[*url.Error](err); found {
		err = outer.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return &requestError{cause: err.Error(), remedy: "check PULSYNC_GIT_CA_FILE and PULSYNC_FORGE_URL"}
	}
	if errors.Is(err, errRedirect) || errors.Is(err, http.ErrSchemeMismatch) {
		return &requestError{cause: err.Error(), remedy: checkAddress}
	}
	return &requestError{cause: err.Error(), remedy: "if this lasts, check PULSYNC_FORGE_URL", passing: true}
}

func refused(response *http.Response, reply []byte, scopes string) *requestError {
	status := response.StatusCode
	e := &requestError{status: status, cause: fmt.Sprintf("the forge answered %d %s", status, reply)}
	limited := response.Header.Get("X-RateLimit-Remaining") == "0" || response.Header.Get("Retry-After") != "" ||
		strings.Contains(strings.ToLower(e.cause), "rate limit")
	switch {
	// A conflict is a concurrent update: of a status on GitLab, of a comment on Data Center.
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		status == http.StatusConflict, status == http.StatusForbidden && limited:
		e.passing = true
	case status == http.StatusUnauthorized:
		e.remedy = "set PULSYNC_FORGE_TOKEN to a valid token with " + scopes
	case status == http.StatusForbidden:
		e.remedy = "PULSYNC_FORGE_TOKEN needs " + scopes
	case status == http.StatusNotFound:
		e.remedy = checkAddress + ", and that PULSYNC_FORGE_TOKEN has " + scopes
	}
	return e
}

// foreignReply is for JSON that lacks what every such reply of the forge has.
func foreignReply(what string) error {
	return fmt.Errorf("the forge's reply is not %s: %s", what, checkAddress)
}
