package webhook_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const pushToMain = `{"ref":"refs/heads/main","repository":{"created_at":1}}`

type recordingQueue struct {
	hints  []trigger.Hint
	refuse string
}

func (q *recordingQueue) Send(_ context.Context, h trigger.Hint) error {
	if h.Source == q.refuse {
		return errors.New("full")
	}
	q.hints = append(q.hints, h)
	return nil
}

func newHandler(t *testing.T, queue trigger.Queue, sources ...config.Source) http.Handler {
	t.Helper()
	handler, err := webhook.New(sources, queue, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

func post(handler http.Handler, event, body, signature string) int {
	request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", "d1")
	request.Header.Set("X-Hub-Signature-256", signature)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response.Code
}

func sign(secret, body string) string { return gitrepo.Sign(secret, []byte(body)) }

func TestDeliveries(t *testing.T) {
	sources := []config.Source{
		{Name: "prod", Git: &config.Git{Branch: "main", WebhookSecret: "one\n"}},
		{Name: "prod-too", Git: &config.Git{Branch: "main", WebhookSecret: "one", Forge: "github"}},
		{Name: "stage", Git: &config.Git{Branch: "release/stage", WebhookSecret: "one"}},
		{Name: "other", Git: &config.Git{Branch: "main", WebhookSecret: "two"}},
		{Name: "folder"},
	}
	both := []string{"prod", "prod-too"}
	for name, c := range map[string]struct {
		event, body, signature, refuse string
		status                         int
		queued                         []string
	}{
		"push":                {status: 202, queued: both},
		"form":                {body: "payload=" + url.QueryEscape(pushToMain), status: 202, queued: both},
		"branch with a slash": {body: `{"ref":"refs/heads/release/stage"}`, status: 202, queued: []string{"stage"}},
		"the other secret":    {signature: sign("two", pushToMain), status: 202, queued: []string{"other"}},
		"another branch":      {body: `{"ref":"refs/heads/feature/main"}`, status: 200},
		"tag":                 {body: `{"ref":"refs/tags/main"}`, status: 200},
		"deleted branch":      {body: `{"ref":"refs/heads/main","deleted":true}`, status: 200},
		"ping":                {event: "ping", body: `{"zen":"x"}`, status: 200},
		"another event":       {event: "create", status: 200},
		"broken JSON":         {body: `{"ref":`, status: 400},
		"no ref":              {body: `{}`, status: 400},
		"form of no payload":  {body: `a=b`, status: 400},
		"wrong secret":        {signature: sign("three", pushToMain), status: 401},
		"empty secret":        {signature: sign("", pushToMain), status: 401},
		"altered body":        {signature: sign("one", pushToMain+" "), status: 401},
		"cut signature":       {signature: sign("one", pushToMain)[:39], status: 401},
		"no signature":        {signature: " ", status: 401},
		"unsigned ping":       {event: "ping", signature: "sha256=", status: 401},
		"queue fails":         {refuse: "prod", status: 503, queued: []string{"prod-too"}},
	} {
		t.Run(name, func(t *testing.T) {
			queue := &recordingQueue{refuse: c.refuse}
			body := cmp.Or(c.body, pushToMain)
			status := post(newHandler(t, queue, sources...), cmp.Or(c.event, "push"), body, cmp.Or(c.signature, sign("one", body)))

			var want []trigger.Hint
			for _, source := range c.queued {
				want = append(want, trigger.Hint{Source: source, Trigger: trigger.Push, Delivery: "d1"})
			}
			if status != c.status || !slices.Equal(queue.hints, want) {
				t.Errorf("got %d and %v, want %d and %v", status, queue.hints, c.status, want)
			}
		})
	}
}

func TestSecretFileIsReadForEachDelivery(t *testing.T) {
	file := filepath.Join(t.TempDir(), "secret")
	write := func(content string) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("old")
	handler := newHandler(t, &recordingQueue{}, config.Source{Name: "prod", Git: &config.Git{Branch: "main", WebhookSecretFile: file}})
	for _, step := range []struct {
		stored, signedWith string
		status             int
	}{{"old", "old", 202}, {"new", "old", 401}, {"new", "new", 202}, {"", "", 503}} {
		write(step.stored)
		if status := post(handler, "push", pushToMain, sign(step.signedWith, pushToMain)); status != step.status {
			t.Errorf("%+v: got %d", step, status)
		}
	}
}

func TestNewNamesTheSettingToChange(t *testing.T) {
	for setting, git := range map[string]config.Git{
		"PULSYNC_WEBHOOK_SECRET,":     {Branch: "main", WebhookSecret: " \n"},
		"PULSYNC_WEBHOOK_SECRET_FILE": {Branch: "main", WebhookSecretFile: filepath.Join(t.TempDir(), "absent")},
		"PULSYNC_FORGE":               {Branch: "main", WebhookSecret: "s", Forge: "gthub"},
		"PULSYNC_GIT_BRANCH":          {WebhookSecret: "s"},
	} {
		_, err := webhook.New([]config.Source{{Name: "prod", Git: &git}}, &recordingQueue{}, slog.Default())
		if err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("got %v, want it to name %s", err, setting)
		}
	}
}
