package lambdahost

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestPullRequestsShareNoRunGroupOrInvocationWithAnApply(t *testing.T) {
	consume := func(hints ...trigger.Hint) (ran []int, kept int) {
		var batch events.SQSEvent
		for i, h := range hints {
			ce, _ := h.CloudEvent()
			body, _ := json.Marshal(ce)
			batch.Records = append(batch.Records, events.SQSMessage{MessageId: fmt.Sprint(i), Body: string(body), Attributes: map[string]string{"MessageGroupId": groupOfHint(h)}})
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		reply, err := consumer{
			handle:        func(_ context.Context, h trigger.Hint) error { ran = append(ran, h.PullRequest); return nil },
			setVisibility: func(context.Context, string, time.Duration) error { return nil },
			log:           slog.New(slog.DiscardHandler),
		}.consume(ctx, batch)
		if err != nil {
			t.Fatal(err)
		}
		return ran, len(reply.BatchItemFailures)
	}
	push := trigger.Hint{Source: "a", Trigger: trigger.Push}
	one, two := trigger.Hint{Source: "a", Trigger: trigger.PullRequest, PullRequest: 1}, trigger.Hint{Source: "a", Trigger: trigger.PullRequest, PullRequest: 2}
	if groupOfHint(one) == groupOfHint(push) || groupOfHint(one) == groupOfHint(two) {
		t.Error("a group is shared")
	}
	if ran, kept := consume(one, two, one); !slices.Equal(ran, []int{1, 2}) || kept != 0 {
		t.Errorf("ran %v, kept %d", ran, kept)
	}
	if ran, kept := consume(one, push); !slices.Equal(ran, []int{0}) || kept != 1 {
		t.Errorf("ran %v, kept %d", ran, kept)
	}
}
