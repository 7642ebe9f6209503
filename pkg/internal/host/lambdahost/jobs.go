package lambdahost

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"strconv"

	"github.com/aws/aws-lambda-go/events"
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// job is one run, and the messages that asked for it.
type job struct {
	hint     trigger.Hint
	group    string
	messages []events.SQSMessage
	// receives is the highest receive count among the messages.
	receives int
	// hasChange is set if some hint is not a sweep. Such a hint may be about any resource, so the run cannot skip ahead.
	hasChange bool
}

// jobsOf merges a batch into one job for each trigger.Key, with applies before pull requests' plans.
// It drops messages that are not hints, because they would only block their message group.
func jobsOf(batch events.SQSEvent, log *slog.Logger) []*job {
	var jobs []*job
	for _, message := range batch.Records {
		h, err := hintOf(message)
		if err != nil {
			log.Error("message dropped: it is not a hint", "message", message.MessageId, "error", err)
			continue
		}
		group := message.Attributes["MessageGroupId"]
		at := slices.IndexFunc(jobs, func(j *job) bool { return j.group == group && j.hint.Key() == h.Key() })
		if at < 0 {
			at, jobs = len(jobs), append(jobs, &job{hint: h, group: group})
		}
		receives, _ := strconv.Atoi(message.Attributes["ApproximateReceiveCount"])
		j := jobs[at]
		resumeFrom := cmp.Or(j.hint.From, h.From)
		j.hasChange = j.hasChange || h.Trigger != trigger.Sweep
		j.hint, j.messages, j.receives = trigger.Merge(j.hint, h), append(j.messages, message), max(j.receives, receives, 1)
		if !j.hasChange {
			// Keep a sweep's position. One that takes longer than the sweep interval would otherwise start over each time, and never finish.
			j.hint.From = resumeFrom
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return min(a.hint.PullRequest, 1) - min(b.hint.PullRequest, 1) })
	return jobs
}

func hintOf(message events.SQSMessage) (trigger.Hint, error) {
	var ce event.Event
	if err := json.Unmarshal([]byte(message.Body), &ce); err != nil {
		return trigger.Hint{}, err
	}
	return trigger.HintFromCloudEvent(ce)
}
