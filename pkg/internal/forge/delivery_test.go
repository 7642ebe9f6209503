package forge

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// webhookFormat is the header and event names of one forge.
type webhookFormat struct{ event, id, push, pull, proof, prefix string }

var dialects = map[string]webhookFormat{
	"github":               {"X-GitHub-Event", "X-GitHub-Delivery", "push", "pull_request", "X-Hub-Signature-256", "sha256="},
	"gitea":                {"X-Gitea-Event", "X-Gitea-Delivery", "push", "pull_request", "X-Gitea-Signature", ""},
	"gitlab":               {"X-Gitlab-Event", "Idempotency-Key", "Push Hook", "Merge Request Hook", "X-Gitlab-Token", ""},
	"bitbucket-cloud":      {"X-Event-Key", "X-Request-UUID", "repo:push", "pullrequest:updated", "X-Hub-Signature", "sha256="},
	"bitbucket-datacenter": {"X-Event-Key", "X-Request-Id", "repo:refs_changed", "pr:from_ref_updated", "X-Hub-Signature", "sha256="},
	"generic":              {"X-Unused", "X-Pulsync-Delivery", "push", "", "X-Pulsync-Signature", "sha256="},
}

func signature(secret, text string) string {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil))
}

func deliver(name, event, payload, secret string, asForm bool) Delivery {
	d, body := dialects[name], payload
	if asForm {
		body = "payload=" + url.QueryEscape(payload)
	}
	proof := d.prefix + signature(secret, body)
	switch name {
	case "gitea":
		proof = signature(secret, payload)
	case "gitlab":
		proof = secret
	}
	header := http.Header{}
	header.Set(d.event, event)
	header.Set(d.id, "d1")
	header.Set(d.proof, proof)
	return Delivery{Header: header, Body: []byte(body)}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(must.RepoPath("events/forges/" + name + ".json"))
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		t.Fatal(err)
	}
	return compact.String()
}

func summary(notice Notice, err error) string {
	switch {
	case err != nil:
		return "error"
	case notice.PullRequest != nil:
		return fmt.Sprintf("#%d %s", notice.PullRequest.Number, notice.PullRequest.Target)
	default:
		return strings.Join(notice.Branches, " ")
	}
}

func TestEachForgeVerifiesItsOwnProof(t *testing.T) {
	for name, forge := range forges {
		for _, asForm := range []bool{false, true} {
			push := sample(t, name+".push")
			delivery := deliver(name, dialects[name].push, push, "s3cret", asForm)
			if notice, err := forge.Parse(delivery); !forge.Verify(delivery, "s3cret") || err != nil || notice.ID != "d1" || !slices.Contains(notice.Branches, "main") {
				t.Errorf("%s, form %v: refused, or read as %+v, %v", name, asForm, notice, err)
			}
			if forge.Verify(delivery, "s3cre") || forge.Verify(Delivery{Body: delivery.Body}, "s3cret") || forge.Verify(deliver(name, "push", push, "", asForm), "") {
				t.Errorf("%s accepts a wrong, missing or empty secret", name)
			}
			delivery.Body = bytes.ReplaceAll(delivery.Body, []byte("main"), []byte("mein"))
			if name != "gitlab" && forge.Verify(delivery, "s3cret") {
				t.Errorf("%s accepts an altered body", name)
			}
		}
	}
}

func TestGiteaParsesTheFieldThatItVerified(t *testing.T) {
	const signed, other = `{"ref":"refs/heads/signed"}`, `{"ref":"refs/heads/other"}`
	header := http.Header{"X-Forgejo-Event": {"push"}, "X-Forgejo-Signature": {signature("s", signed)}}
	first := Delivery{header, []byte(url.Values{"payload": {signed, other}}.Encode())}
	if got := summary(gitea.Parse(first)); !gitea.Verify(first, "s") || got != "signed" {
		t.Errorf("refused, or read as %q", got)
	}
	if gitea.Verify(Delivery{header, []byte(url.Values{"payload": {other, signed}}.Encode())}, "s") {
		t.Error("an unsigned first field was accepted")
	}
}

func TestGitLabSigningToken(t *testing.T) {
	const key, body = "0123456789abcdef0123456789abcdef", `{"ref":"refs/heads/v1.2"}`
	token := "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
	sum, _ := hex.DecodeString(signature(key, "id.1700000000."+body))
	good := base64.StdEncoding.EncodeToString(sum)
	for _, c := range []struct {
		timestamp, body, signature string
		want                       bool
	}{
		{"1700000000", body, "v1," + good, true},
		{"1700000000", body, "v1,AAAA v1," + good, true},
		{"1700000000", body, "v2," + good, false},
		{"1700000001", body, "v1," + good, false},
		{"1700000000", body + " ", "v1," + good, false},
		{`1700000000.{"ref":"refs/heads/v1`, `2"}`, "v1," + good, false},
	} {
		header := http.Header{"Webhook-Id": {"id"}, "Webhook-Timestamp": {c.timestamp}, "Webhook-Signature": {c.signature}}
		if got := gitlab.Verify(Delivery{header, []byte(c.body)}, token); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestParse(t *testing.T) {
	const push, pull, cloud, center = "push", "pull-request", "bitbucket-cloud", "bitbucket-datacenter"
	after, oldrev := strings.Repeat("b2", 20), `"oldrev"`
	type edits = []string
	for _, c := range []struct {
		forge, sample, event string
		edits                edits
		want                 string
	}{
		{"github", push, "push", edits{`"deleted":false`, `"deleted":true`}, ""},
		{"github", pull, "pull_request", nil, "#7 main"},
		{"github", pull, "pull_request", edits{"synchronize", "opened"}, "#7 main"},
		{"github", pull, "pull_request", edits{"synchronize", "reopened"}, "#7 main"},
		{"github", pull, "pull_request", edits{"synchronize", "closed"}, ""},
		{"github", pull, "pull_request", edits{`"synchronize"`, `"edited","changes":{"title":{"from":"x"}}`}, ""},
		{"github", pull, "pull_request", edits{`"synchronize"`, `"edited","changes":{"base":{"ref":{"from":"x"}}}`}, "#7 main"},
		{"github", pull, "pull_request", edits{`"open"`, `"closed"`}, ""},
		{"github", pull, "pull_request", edits{`:7`, `:-7`}, "error"},
		{"github", pull, "", nil, "error"},
		{"gitea", push, "push", edits{"heads", "tags"}, ""},
		{"gitea", push, "push", edits{after, strings.Repeat("0", 64)}, ""},
		{"gitea", push, "delete", nil, ""},
		{"gitea", pull, "pull_request", nil, "#7 main"},
		{"gitea", pull, "pull_request", edits{`"synchronized"`, `"edited","changes":{"ref":{"from":"x"}}`}, "#7 main"},
		{"gitea", pull, "issue_comment", nil, ""},
		{"gitlab", push, "Push Hook", edits{after, strings.Repeat("0", 40)}, ""},
		{"gitlab", push, "Tag Push Hook", nil, ""},
		{"gitlab", pull, "Merge Request Hook", nil, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`}, ""},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, "update", "open"}, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, "update", "reopen"}, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, `{}`, `{"target_branch":{"previous":"x"}}`}, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, `{}`, `{"merge_status":{"current":"unchecked"}}`}, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, `{}`, `{"merge_status":{"current":"cannot_be_merged_recheck"}}`}, "#7 main"},
		{"gitlab", pull, "Merge Request Hook", edits{oldrev, `"x"`, `{}`, `{"merge_status":{"current":"cannot_be_merged"}}`}, ""},
		{"gitlab", pull, "Merge Request Hook", edits{"opened", "merged"}, ""},
		{"gitlab", pull, "Note Hook", nil, ""},
		{cloud, push, "repo:push", nil, "main release/1"},
		{cloud, pull, "repo:push", nil, "error"},
		{cloud, pull, "pullrequest:created", nil, "#7 main"},
		{cloud, pull, "pullrequest:updated", nil, "#7 main"},
		{cloud, pull, "pullrequest:updated", edits{"OPEN", "MERGED"}, ""},
		{cloud, pull, "pullrequest:comment_created", nil, ""},
		{center, push, "repo:refs_changed", nil, "main release/1"},
		{center, pull, "repo:refs_changed", nil, "error"},
		{center, pull, "pr:opened", nil, "#7 main"},
		{center, pull, "pr:from_ref_updated", nil, "#7 main"},
		{center, pull, "pr:modified", edits{`"previousFromHash"`, `"previousTarget":{"id":"refs/heads/x"},"x"`}, "#7 main"},
		{center, pull, "pr:modified", edits{`"previousFromHash"`, `"previousTarget":{"id":"refs/heads/main"},"x"`}, ""},
		{center, pull, "pr:comment:added", nil, ""},
		{"generic", push, "", edits{"heads", "tags"}, ""},
		{"generic", push, "", edits{"refs/heads/", ""}, "error"},
	} {
		payload := strings.NewReplacer(c.edits...).Replace(sample(t, c.forge+"."+c.sample))
		if got := summary(forges[c.forge].Parse(deliver(c.forge, c.event, payload, "s", false))); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func FuzzVerifyAndParse(f *testing.F) {
	for name, d := range dialects {
		f.Add(d.push, sample(f, name+".push"), "sha256=00")
		if d.pull != "" {
			f.Add(d.pull, "payload="+url.QueryEscape(sample(f, name+".pull-request")), "v1,AA==")
		}
	}
	const secret = "whsec_bm90IGluIHRoZSBjb3JwdXMsIG5vciBndWVzc2Vk"
	f.Fuzz(func(t *testing.T, event, body, proof string) {
		for name, forge := range forges {
			delivery := deliver(name, event, body, "", false)
			delivery.Header.Set(dialects[name].proof, proof)
			delivery.Header.Set("Webhook-Signature", proof)
			if proof != secret && forge.Verify(delivery, secret) {
				t.Errorf("%s accepts a proof made without the secret", name)
			}
			notice, err := forge.Parse(delivery)
			request := notice.PullRequest
			if err == nil && (slices.Contains(notice.Branches, "") || request != nil && (request.Number <= 0 || request.Target == "")) {
				t.Errorf("%s read %+v", name, notice)
			}
		}
	})
}
