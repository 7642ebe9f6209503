package lambdatest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	region   = "us-east-1"
	source   = "platform"
	ttlPath  = "namespaces/$T/ns/messageTTL"
	ttlWrite = "POST " + ttlPath
	ttlSet   = "policy.set $T/ns messageTTL"
	summary  = "run.finished " + source
)

// stack is what template.yaml deploys. The test plays Lambda's poller.
type stack struct {
	*rig.Rig
	sqs     *sqs.Client
	secrets *secretsmanager.Client
	repo    *gitrepo.Repo
	// queue feeds gitpush.
	queue        string
	pulsarSecret string
	// env is what every function gets. It has no credential.
	env []string
}

func newStack(t *testing.T) *stack {
	t.Helper()
	keys := credentials.NewStaticCredentialsProvider("test", "test", "")
	s := &stack{
		Rig:     rig.New(t),
		sqs:     sqs.New(sqs.Options{Region: region, BaseEndpoint: &motoURL, Credentials: keys}),
		secrets: secretsmanager.New(secretsmanager.Options{Region: region, BaseEndpoint: &motoURL, Credentials: keys}),
	}
	s.repo, s.queue = must(gitrepo.Init(t.TempDir()))(s), s.newQueue()
	s.pulsarSecret = s.newSecret(bundle("token", s.Config.Connections[0].Token.Reveal()))
	s.env = slices.DeleteFunc(s.Env(), func(setting string) bool { return strings.HasPrefix(setting, "PULSYNC_TOKEN=") })
	s.env = append(s.env, "PULSYNC_SOURCE="+source, "PULSYNC_GIT_URL="+s.repo.URL(), "PULSYNC_FORGE=github", "PULSYNC_GITPUSH_QUEUE_URL="+s.queue)
	return s
}

func (s *stack) gitpush(env ...string) *lambda {
	return s.deploy("gitpush", append(env, "PULSYNC_SECRETS="+s.pulsarSecret)...)
}

// settled deploys gitpush and has it apply a TTL of a minute, with no request or event left to look at.
func (s *stack) settled(env ...string) *lambda {
	s.T.Helper()
	gitpush := s.gitpush(env...)
	s.pushTTL("1m")
	s.feed(gitpush, s.receive(s.queue), 0)
	s.Holds(ttlPath, "60")
	s.Proxy.Take()
	s.News()
	return gitpush
}

func (s *stack) newQueue() string {
	return *must(s.sqs.CreateQueue(s.T.Context(), &sqs.CreateQueueInput{
		QueueName: new(testbed.Name("q") + ".fifo"), Attributes: map[string]string{"FifoQueue": "true", "VisibilityTimeout": "360"},
	}))(s).QueueUrl
}

func bundle(name, content string) string { return fmt.Sprintf("{%q: %q}", name, content) }

func (s *stack) newSecret(text string) (arn string) {
	return *must(s.secrets.CreateSecret(s.T.Context(), &secretsmanager.CreateSecretInput{Name: new(testbed.Name("s")), SecretString: &text}))(s).ARN
}

func (s *stack) rotate(arn, text string) {
	must(s.secrets.PutSecretValue(s.T.Context(), &secretsmanager.PutSecretValueInput{SecretId: &arn, SecretString: &text}))(s)
}

func (s *stack) declare(manifests ...rig.Manifest) (sha string) {
	return must(s.repo.Commit("Change", map[string]string{"main.yaml": s.Expand(rig.YAML(manifests...))}))(s)
}

func (s *stack) pushTTL(ttl string) {
	s.declare(rig.Namespace("messageTTL: " + ttl))
	s.hint(source)
}

func (s *stack) hint(source string) {
	ce := must(trigger.Hint{Source: source, Trigger: trigger.Push}.CloudEvent())(s)
	s.send(source, string(must(json.Marshal(ce))(s)))
}

func (s *stack) send(group, body string) {
	must(s.sqs.SendMessage(s.T.Context(), &sqs.SendMessageInput{
		QueueUrl: &s.queue, MessageBody: &body, MessageGroupId: &group, MessageDeduplicationId: new(uuid.NewString()),
	}))(s)
}

// deliver posts a push as GitHub does, in base64 as a Function URL may hand it on.
func (s *stack) deliver(webhook *lambda, secret string, wantStatus int) {
	s.T.Helper()
	body := []byte(`{"ref":"refs/heads/main","after":"` + strings.Repeat("a", 40) + `"}`)
	request := events.LambdaFunctionURLRequest{
		RawPath: "/any/path", Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
		Headers: map[string]string{
			"content-type": "application/json", "x-github-event": "push", "x-github-delivery": "always-the-same",
			"x-hub-signature-256": gitrepo.Sign(secret, body),
		},
	}
	request.RequestContext.HTTP.Method = "POST"
	if reply := invoke[events.LambdaFunctionURLResponse](webhook, request); reply.StatusCode != wantStatus {
		s.T.Fatalf("the webhook answered %+v, want %d", reply, wantStatus)
	}
}

// receive waits far less than the visibility time-out for a batch.
func (s *stack) receive(queue string) []events.SQSMessage {
	s.T.Helper()
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(100 * time.Millisecond) {
		var batch []events.SQSMessage
		for _, m := range must(s.sqs.ReceiveMessage(s.T.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &queue, MaxNumberOfMessages: 10, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		}))(s).Messages {
			batch = append(batch, events.SQSMessage{MessageId: *m.MessageId, ReceiptHandle: *m.ReceiptHandle, Body: *m.Body, Attributes: m.Attributes})
		}
		if batch != nil {
			return batch
		}
	}
	s.T.Fatal("no message came")
	return nil
}

// feed invokes a function, deletes the messages that it did not list as failed, and returns the others.
func (s *stack) feed(l *lambda, batch []events.SQSMessage, wantKept int) (kept []events.SQSMessage) {
	s.T.Helper()
	reply := invoke[events.SQSEventResponse](l, events.SQSEvent{Records: batch})
	for _, m := range batch {
		if slices.Contains(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
			kept = append(kept, m)
			continue
		}
		must(s.sqs.DeleteMessage(s.T.Context(), &sqs.DeleteMessageInput{QueueUrl: &s.queue, ReceiptHandle: &m.ReceiptHandle}))(s)
	}
	if len(kept) != wantKept {
		s.T.Fatalf("%d of %d messages failed, want %d", len(kept), len(batch), wantKept)
	}
	return kept
}

// queued counts gitpush's messages, visible or not.
func (s *stack) queued() (count int) {
	names := []types.QueueAttributeName{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"}
	reply := must(s.sqs.GetQueueAttributes(s.T.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &s.queue, AttributeNames: names}))(s)
	for _, name := range names {
		count += must(strconv.Atoi(reply.Attributes[string(name)]))(s)
	}
	return count
}

// wantWrites demands the managed writes since the last look, in any order.
func (s *stack) wantWrites(want ...string) {
	s.T.Helper()
	var got []string
	for _, write := range s.Managed(s.Proxy.Take()).Writes() {
		got = append(got, write.Method+" "+s.Contract(strings.TrimPrefix(write.Path, "/admin/v2/")))
	}
	s.wantSet("writes", want, got)
}

func (s *stack) wantSet(what string, want, got []string) {
	s.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		s.T.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *stack) check(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

func must[T any](value T, err error) func(*stack) T {
	return func(s *stack) T {
		s.T.Helper()
		s.check(err)
		return value
	}
}
