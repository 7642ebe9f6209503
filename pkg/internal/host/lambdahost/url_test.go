package lambdahost

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func sample[Event any](t *testing.T, name string) (event Event) {
	t.Helper()
	data, err := os.ReadFile(must.RepoPath("events/lambda/" + name + ".json"))
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		t.Fatal(err)
	}
	return event
}

func TestTheSamplesAreUnderstood(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	handler, err := webhook.New([]config.Source{{Name: "platform", Git: &config.Git{Branch: "main", Forge: "github", WebhookSecret: "example"}}}, &recorder{}, log)
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := serveURL(t.Context(), handler, sample[events.LambdaFunctionURLRequest](t, "webhook")); err != nil || reply.StatusCode != 202 {
		t.Errorf("the webhook answered %+v, %v", reply, err)
	}
	if jobs := jobsOf(sample[events.SQSEvent](t, "gitpush"), log); len(jobs) != 1 || jobs[0].hint.Source != "platform" {
		t.Errorf("the batch gives %+v", jobs)
	}
}

func TestARequestArrivesAsItWasSent(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %q", r.Method, r.URL, r.Header.Get("X-Event"), body)
	})
	event := events.LambdaFunctionURLRequest{RawPath: "/a%2Fb", RawQueryString: "q=1", Headers: map[string]string{"x-event": "push"}, Body: "/w=="}
	if _, err := serveURL(t.Context(), echo, event); err == nil {
		t.Error("an event without a method was served")
	}
	event.RequestContext.HTTP.Method = "POST"
	for encoded, want := range map[bool]string{false: `POST /a%2Fb?q=1 push "/w=="`, true: `POST /a%2Fb?q=1 push "\xff"`} {
		event.IsBase64Encoded = encoded
		if reply, err := serveURL(t.Context(), echo, event); err != nil || reply.StatusCode != 200 || reply.Body != want {
			t.Errorf("got %+v, %v; want %s", reply, err, want)
		}
	}
	event.Body, event.IsBase64Encoded = "not base64", true
	if reply, err := serveURL(t.Context(), echo, event); err != nil || reply.StatusCode != 400 {
		t.Errorf("got %+v, %v; want 400", reply, err)
	}
}
