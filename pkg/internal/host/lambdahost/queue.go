package lambdahost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

var validGroup = regexp.MustCompile(`^[!-~]{1,128}$`)

// queues are the FIFO queues of the functions that reconcile.
type queues struct {
	client *sqs.Client
	config *config.Config
	// ownURL is the queue that feeds this function, if it takes hints.
	ownURL string
}

// Send puts a hint on the queue of the function that serves its source.
func (q *queues) Send(ctx context.Context, h trigger.Hint) error {
	source, _ := q.config.Source(h.Source)
	if source.Function() == "" {
		return retry.Permanent(fmt.Errorf("no function serves a source named %q", h.Source))
	}
	url, err := queueURL(source.Function())
	if err != nil {
		return err
	}
	event, err := h.CloudEvent()
	if err != nil {
		return err
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	// The event's id is new for each hint, so SQS deduplicates only the SDK's own retries.
	_, err = q.client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: &url, MessageBody: new(string(body)), MessageGroupId: new(groupOfHint(h)), MessageDeduplicationId: new(event.ID()),
	})
	return err
}

// setVisibility makes a received message visible again after the delay, whatever was left of its visibility timeout.
func (q *queues) setVisibility(ctx context.Context, receipt string, delay time.Duration) error {
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.ownURL, ReceiptHandle: &receipt, VisibilityTimeout: int32(delay / time.Second),
	})
	return err
}

func queueURL(function string) (string, error) {
	variable := "PULSYNC_" + strings.ToUpper(function) + "_QUEUE_URL"
	url := os.Getenv(variable)
	if !strings.HasSuffix(url, ".fifo") {
		return "", fmt.Errorf("%s names no FIFO queue; set it to the URL of the queue that feeds the %s function", variable, function)
	}
	return url, nil
}

// groupOfHint gives each pull request its own message group, so that neither its plan nor its retries hold up an apply.
func groupOfHint(h trigger.Hint) string {
	if h.Trigger == trigger.PullRequest {
		return groupOf(fmt.Sprintf("%s#%d", h.Source, h.PullRequest))
	}
	return groupOf(h.Source)
}

// groupOf returns the name if SQS accepts it as a message group, and otherwise its hash.
func groupOf(name string) string {
	if validGroup.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
}
