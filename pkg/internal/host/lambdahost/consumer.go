package lambdahost

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	busyDelay    = 3 * time.Second
	firstBackoff = 10 * time.Second
	lastBackoff  = 5 * time.Minute
	// renewAt is the receive at which a hint that is only waiting is replaced by a
	// new message. It must stay well under the queues' maxReceiveCount.
	renewAt = 3
	// settleTime is kept from the runs, to tell SQS what became of them.
	settleTime = 3 * time.Second
	// shortestRun is the least time in which it is worth beginning another run.
	shortestRun = time.Minute
)

// consumer does the runs that a batch of messages asks for.
type consumer struct {
	handle    trigger.Handler
	queue     trigger.Queue
	showAfter func(ctx context.Context, receipt string, delay time.Duration) error
	log       *slog.Logger
}

// consume lists the messages that must come again. Lambda deletes the others.
func (c consumer) consume(ctx context.Context, batch events.SQSEvent) (events.SQSEventResponse, error) {
	reply := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	if len(batch.Records) == 0 {
		return reply, errors.New("the event has no SQS message; send hints to this function's queue")
	}
	running, timeForAnother, cancel := budget(ctx)
	defer cancel()

	held := map[string]bool{}
	jobs := jobsOf(batch, c.log)
	for _, j := range jobs {
		var kept bool
		switch {
		case held[j.group]:
			kept = c.keep(ctx, j, 0)
		case j.hint.Trigger == trigger.PullRequest && jobs[0].hint.Trigger != trigger.PullRequest:
			// A source's next hint is not handed out until this invocation ends, so a plan gets another.
			kept = c.postpone(ctx, j, 0)
		case !timeForAnother():
			c.log.Info("no time is left; the hint goes back", "source", j.hint.Source)
			kept = c.postpone(ctx, j, 0)
		default:
			kept = c.settle(ctx, j, c.handle.CallWithRecover(running, j.hint))
		}
		if kept {
			held[j.group] = true
			for _, message := range j.messages {
				reply.BatchItemFailures = append(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.MessageId})
			}
		}
	}
	return reply, nil
}

// budget shares out the invocation's time. Under a short time-out its margins shrink too.
func budget(ctx context.Context) (running context.Context, timeForAnother func() bool, cancel func()) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return ctx, func() bool { return true }, func() {}
	}
	total := time.Until(deadline)
	running, cancel = context.WithDeadline(ctx, deadline.Add(-min(settleTime, total/10)))
	return running, func() bool { return time.Until(deadline) >= min(shortestRun, total/2) }, cancel
}

// settle acts on a run's result, and reports whether the job's messages stay on the queue.
func (c consumer) settle(ctx context.Context, j *job, err error) (kept bool) {
	log := c.log.With("source", j.hint.Source, "delivery", j.hint.Delivery, "error", err)
	switch {
	case err == nil:
		return false
	case errors.Is(err, trigger.ErrBusy):
		log.Info("the lock is held; the run is put off")
		return c.postpone(ctx, j, busyDelay)
	case retry.IsPermanent(err):
		log.Error("the run failed, and a retry would not help")
		return false
	default:
		delay := backoff(j.receives)
		log.Error("the run failed, and will be retried", "attempt", j.receives, "delay", delay.String())
		return c.keep(ctx, j, delay)
	}
}

// postpone puts off a job that has not failed. Every receive counts towards the dead-letter
// queue and a FIFO queue cannot delay one new message, so it mostly waits and now and then starts afresh.
func (c consumer) postpone(ctx context.Context, j *job, delay time.Duration) (kept bool) {
	if j.receives >= renewAt {
		err := c.queue.Send(ctx, j.hint)
		if err == nil {
			return false
		}
		c.log.Warn("cannot renew a hint", "source", j.hint.Source, "error", err)
	}
	return c.keep(ctx, j, delay)
}

func (c consumer) keep(ctx context.Context, j *job, delay time.Duration) (kept bool) {
	for _, message := range j.messages {
		if err := c.showAfter(ctx, message.ReceiptHandle, delay); err != nil {
			c.log.Warn("the retry must wait out the visibility time-out", "source", j.hint.Source, "error", err)
		}
	}
	return true
}

func backoff(receives int) time.Duration {
	return min(firstBackoff<<min(receives-1, 10), lastBackoff)
}
