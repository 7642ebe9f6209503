package forge

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Parse reads a verified delivery. For an irrelevant event, the Notice has only an ID.
func (f *Forge) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = delivery.firstHeader(f.idHeaders...)
	event := delivery.firstHeader(f.eventHeaders...)
	if read, relevant := f.events[event]; relevant {
		err = read(delivery, &notice)
	} else if event == "" {
		err = fmt.Errorf("the %s header is missing", f.eventHeaders[len(f.eventHeaders)-1])
	}
	return notice, err
}

func mac(key, message []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(message)
	return h.Sum(nil)
}

func validHMAC(hexDigits, secret string, body []byte) bool {
	signature, err := hex.DecodeString(hexDigits)
	return err == nil && secret != "" && hmac.Equal(signature, mac([]byte(secret), body))
}

// signedIn returns a Verify function that checks a header of the form sha256=<hex> against the raw body.
func signedIn(header string) func(Delivery, string) bool {
	return func(d Delivery, secret string) bool {
		digits, found := strings.CutPrefix(d.Header.Get(header), "sha256=")
		return found && validHMAC(digits, secret, d.Body)
	}
}

func (d Delivery) firstHeader(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, d.Header.Get(name))
	}
	return value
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

type eventReaders = map[string]func(Delivery, *Notice) error

// read decodes a delivery as an Event, and adds what that says to the notice.
func read[Event interface{ addTo(*Notice) error }](delivery Delivery, notice *Notice) error {
	payload, err := delivery.payload()
	if err != nil {
		return err
	}
	var event Event
	if err := json.Unmarshal(payload, &event); err != nil {
		return fmt.Errorf("read the event: %w", err)
	}
	return event.addTo(notice)
}

// refPush is Gitea's and GitLab's push event. After is all zeros if the ref was deleted.
type refPush struct{ Ref, After string }

func (p refPush) addTo(notice *Notice) error {
	return notice.addRef(p.Ref, p.After != "" && strings.Trim(p.After, "0") == "")
}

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
