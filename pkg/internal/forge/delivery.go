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

func mac(key, message []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(message)
	return h.Sum(nil)
}

func validHMAC(hexDigits, secret string, body []byte) bool {
	signature, err := hex.DecodeString(hexDigits)
	return err == nil && secret != "" && hmac.Equal(signature, mac([]byte(secret), body))
}

// hasSignature checks a header of the form sha256=<hex> against the raw body.
func (d Delivery) hasSignature(header, secret string) bool {
	digits, found := strings.CutPrefix(d.Header.Get(header), "sha256=")
	return found && validHMAC(digits, secret, d.Body)
}

// payload returns the event's JSON, from the body or from its form field. It ignores Content-Type, because curl and some relays label JSON as a form.
func (d Delivery) payload() ([]byte, error) {
	if bytes.HasPrefix(bytes.TrimSpace(d.Body), []byte("{")) {
		return d.Body, nil
	}
	form, err := url.ParseQuery(string(d.Body))
	if err != nil || !form.Has("payload") {
		return nil, errors.New("the body is neither a JSON object nor a form with a payload field")
	}
	return []byte(form.Get("payload")), nil
}

func (d Delivery) decode(event any) error {
	payload, err := d.payload()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(payload, event); err != nil {
		return fmt.Errorf("read the event: %w", err)
	}
	return nil
}

// readPush reads a push of one ref, whose new hash is zeros if it was deleted.
func readPush(delivery Delivery, notice *Notice) error {
	var push struct{ Ref, After string }
	if err := delivery.decode(&push); err != nil {
		return err
	}
	return notice.addRef(push.Ref, isZeroHash(push.After))
}

func missingHeader(name string) error { return fmt.Errorf("the %s header is missing", name) }

// addRef records a pushed ref, unless it is not a branch or was deleted.
func (n *Notice) addRef(ref string, deleted bool) error {
	if ref == "" {
		return errors.New("the push event has no ref")
	}
	if branch, found := strings.CutPrefix(ref, "refs/heads/"); found && branch != "" && !deleted {
		n.Branches = append(n.Branches, branch)
	}
	return nil
}

func (n *Notice) setPullRequest(number int, target string) error {
	if number <= 0 || target == "" {
		return errors.New("the pull request event has no number or no target branch")
	}
	n.PullRequest = &PullRequestNotice{Number: number, Target: target}
	return nil
}

// isZeroHash recognises the all-zero id that Git uses for no commit, in SHA-1 or SHA-256 length.
func isZeroHash(hash string) bool { return hash != "" && strings.Trim(hash, "0") == "" }
