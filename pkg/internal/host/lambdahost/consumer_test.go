package lambdahost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// recorder notes everything that a consumer did, in order.
type recorder struct {
	lines   []string
	sendErr error
}

func (d *recorder) note(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *recorder) Send(_ context.Context, h trigger.Hint) error {
	d.note("send %s", h.Source)
	return d.sendErr
}

func message(t *testing.T, id, group, source string, receives int) events.SQSMessage {
	t.Helper()
	ce, err := trigger.Hint{Source: source, Trigger: trigger.Push}.CloudEvent()
	if err != nil {
		t.Fatal(err)
	}
	body, err := json.Marshal(ce)
	if err != nil {
		t.Fatal(err)
	}
	return events.SQSMessage{MessageId: id, ReceiptHandle: id, Body: string(body),
		Attributes: map[string]string{"MessageGroupId": group, "ApproximateReceiveCount": fmt.Sprint(receives)}}
}

// handleBySourceName is a handler whose result depends on the source's name.
func handleBySourceName(ctx context.Context, h trigger.Hint) error {
	switch h.Source {
	case "busy":
		return fmt.Errorf("lock: %w", trigger.ErrBusy)
	case "down":
		return errors.New("no reply")
	case "broken":
		return retry.Permanent(errors.New("no such branch"))
	case "panics":
		panic("bug")
	case "slow":
		<-ctx.Done()
	}
	return nil
}

func TestWhatBecomesOfABatch(t *testing.T) {
	type batch = []events.SQSMessage
	m := func(id, source string, receives int) events.SQSMessage {
		return message(t, id, source, source, receives)
	}
	for name, c := range map[string]struct {
		batch   batch
		sendErr error
		want    string
	}{
		"one source is one run":          {batch: batch{m("1", "a", 1), m("2", "b", 1), m("3", "a", 1)}, want: "run a; run b"},
		"a failure spares the others":    {batch: batch{m("1", "down", 1), m("2", "a", 1), m("3", "down", 1)}, want: "run down; show 1 10s; show 3 10s; run a; keep 1; keep 3"},
		"a failure holds its group":      {batch: batch{m("1", "down", 1), message(t, "2", "down", "a", 1)}, want: "run down; show 1 10s; show 2 0s; keep 1; keep 2"},
		"backoff grows":                  {batch: batch{m("1", "down", 3)}, want: "run down; show 1 40s; keep 1"},
		"backoff is bounded":             {batch: batch{m("1", "down", 999)}, want: "run down; show 1 5m0s; keep 1"},
		"a permanent failure is dropped": {batch: batch{m("1", "broken", 1)}, want: "run broken"},
		"garbage is dropped":             {batch: batch{{MessageId: "1", Body: "{"}, {MessageId: "2", Body: "null"}, m("3", "a", 1)}, want: "run a"},
		"a panic fails its message":      {batch: batch{m("1", "panics", 1), m("2", "a", 1)}, want: "run panics; show 1 10s; run a; keep 1"},
		"busy waits seconds":             {batch: batch{m("1", "busy", 2)}, want: "run busy; show 1 3s; keep 1"},
		"busy starts afresh":             {batch: batch{m("1", "busy", 3), m("2", "busy", 1)}, want: "run busy; send busy"},
		"busy is not lost":               {batch: batch{m("1", "busy", 3)}, sendErr: errors.New("no"), want: "run busy; send busy; show 1 3s; keep 1"},
		"no time is left":                {batch: batch{m("1", "slow", 1), m("2", "a", 1), m("3", "b", 3)}, want: "run slow; show 2 0s; send b; keep 2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
				defer cancel()
				d := &recorder{sendErr: c.sendErr}
				reply, err := consumer{
					queue: d, log: slog.New(slog.DiscardHandler),
					handle: func(ctx context.Context, h trigger.Hint) error {
						d.note("run %s", h.Source)
						return handleBySourceName(ctx, h)
					},
					setVisibility: func(_ context.Context, receipt string, delay time.Duration) error {
						d.note("show %s %s", receipt, delay)
						return nil
					},
				}.consume(ctx, events.SQSEvent{Records: c.batch})
				if err := errors.Join(err, ctx.Err()); err != nil {
					t.Fatal(err)
				}
				for _, failure := range reply.BatchItemFailures {
					d.note("keep %s", failure.ItemIdentifier)
				}
				if got := strings.Join(d.lines, "; "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestEverySourceNameGivesAGroupOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"platform", "équipe", "équipé", strings.Repeat("a", 199) + "b", strings.Repeat("a", 200)} {
		group := groupOf(name)
		if !validGroup.MatchString(group) || seen[group] {
			t.Errorf("%q gives the group %q", name, group)
		}
		seen[group] = true
	}
}

func TestANewSweepJoinsOneThatIsUnderWay(t *testing.T) {
	from := &resource.ID{Kind: resource.Topic, Name: "persistent://a/b/c"}
	rest, sweep, push := trigger.Hint{Trigger: trigger.Sweep, From: from}, trigger.Hint{Trigger: trigger.Sweep}, trigger.Hint{Trigger: trigger.Push}
	for _, c := range []struct {
		hints []trigger.Hint
		want  *resource.ID
	}{{[]trigger.Hint{sweep, rest}, from}, {[]trigger.Hint{rest, sweep}, from}, {[]trigger.Hint{push, sweep, rest}, nil}, {[]trigger.Hint{rest, push, sweep}, nil}} {
		var batch events.SQSEvent
		for _, h := range c.hints {
			h.Source = "s"
			event, err := h.CloudEvent()
			if err != nil {
				t.Fatal(err)
			}
			body, err := event.MarshalJSON()
			if err != nil {
				t.Fatal(err)
			}
			batch.Records = append(batch.Records, events.SQSMessage{Body: string(body)})
		}
		if diff := cmp.Diff(c.want, jobsOf(batch, slog.New(slog.DiscardHandler))[0].hint.From); diff != "" {
			t.Errorf("%+v starts at (-want +got):\n%s", c.hints, diff)
		}
	}
}
