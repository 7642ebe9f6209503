package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// encodingQueue keeps the last hint, after the round trip through a CloudEvent that it makes between functions.
type encodingQueue struct{ last trigger.Hint }

func (q *encodingQueue) Send(_ context.Context, h trigger.Hint) error {
	event, err := h.CloudEvent()
	if err == nil {
		q.last, err = trigger.HintFromCloudEvent(event)
	}
	return err
}

func TestAValidTraceParentIsPassedOn(t *testing.T) {
	const valid, body = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", `{"ref":"refs/heads/main"}`
	queue := &encodingQueue{}
	handler, err := New([]config.Source{{Name: "s", Git: &config.Git{Branch: "main", WebhookSecret: "key"}}}, queue, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for sent, want := range map[string]string{valid: valid, "": "", valid + "<script>": "", "00-" + strings.Repeat("0", 32) + valid[35:]: ""} {
		request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
		request.Header = http.Header{"X-Github-Event": {"push"}, "X-Hub-Signature-256": {gitrepo.Sign("key", []byte(body))}, "Traceparent": {sent}}
		reply := httptest.NewRecorder()
		if handler.ServeHTTP(reply, request); reply.Code != http.StatusAccepted || queue.last.TraceParent != want {
			t.Errorf("%q: got %d and %q, want %q", sent, reply.Code, queue.last.TraceParent, want)
		}
	}
}
