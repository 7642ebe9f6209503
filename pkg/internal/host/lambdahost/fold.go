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

// job is one run, and the messages that it answers.
type job struct {
	hint     trigger.Hint
	group    string
	messages []events.SQSMessage
	// receives is how often SQS has handed out the most tried of them.
	receives int
	// hasChange means that some hint is not a timer's, and so may be about any resource.
	hasChange bool
}

// jobsOf folds a batch into one job for each source and each pull request, the sources first.
// It drops what is no hint, which would only block its group.
func jobsOf(batch events.SQSEvent, log *slog.Logger) []*job {
	var jobs []*job
	for _, message := range batch.Records {
		h, err := hintOf(message)
		if err != nil {
			log.Error("message dropped: it is not a hint", "message", message.MessageId, "error", err)
			continue
		}
		group := message.Attributes["MessageGroupId"]
		at := slices.IndexFunc(jobs, func(j *job) bool {
			return j.group == group && j.hint.Source == h.Source && j.hint.PullRequest == h.PullRequest
		})
		if at < 0 {
			at, jobs = len(jobs), append(jobs, &job{hint: h, group: group})
		}
		receives, _ := strconv.Atoi(message.Attributes["ApproximateReceiveCount"])
		j := jobs[at]
		underWay := cmp.Or(j.hint.From, h.From)
		j.hasChange = j.hasChange || h.Trigger != trigger.Sweep
		j.hint, j.messages, j.receives = trigger.Merge(j.hint, h), append(j.messages, message), max(j.receives, receives, 1)
		if !j.hasChange {
			// A sweep that outlasts the schedule would otherwise start over each time, and never reach the end.
			j.hint.From = underWay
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
