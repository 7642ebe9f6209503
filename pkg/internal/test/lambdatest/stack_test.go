package lambdatest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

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
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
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

// stack is what template.yaml deploys. The test takes the place of Lambda's SQS poller.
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
	s.repo, s.queue = must.Value(gitrepo.Init(t.TempDir()))(s.T), s.newQueue()
	s.pulsarSecret = s.newSecret(bundle("token", s.Config.Connections[0].Token.Reveal()))
	s.env = slices.DeleteFunc(s.Env(), func(setting string) bool { return strings.HasPrefix(setting, "PULSYNC_TOKEN=") })
	s.env = append(s.env, "PULSYNC_SOURCE="+source, "PULSYNC_GIT_URL="+s.repo.URL(), "PULSYNC_FORGE=github", "PULSYNC_GITPUSH_QUEUE_URL="+s.queue)
	return s
}

func (s *stack) gitpush(env ...string) *lambda {
	return s.deploy("gitpush", append(env, "PULSYNC_SECRETS="+s.pulsarSecret)...)
}

// deployAndApply deploys gitpush and has it apply a TTL of a minute. The requests and events so far are dropped.
func (s *stack) deployAndApply(env ...string) *lambda {
	s.T.Helper()
	gitpush := s.gitpush(env...)
	s.pushTTL("1m")
	s.feed(gitpush, s.receive(s.queue), 0)
	s.WantReply(ttlPath, "60")
	s.Proxy.Take()
	s.NewEvents()
	return gitpush
}

// newQueue sets a visibility timeout that outlasts any wait of a test, so that a message comes again only if the function asks for that.
func (s *stack) newQueue() string {
	return *must.Value(s.sqs.CreateQueue(s.T.Context(), &sqs.CreateQueueInput{
		QueueName: new(testbed.Name("q") + ".fifo"), Attributes: map[string]string{"FifoQueue": "true", "VisibilityTimeout": "3600"},
	}))(s.T).QueueUrl
}

func bundle(name, content string) string { return fmt.Sprintf("{%q: %q}", name, content) }

func (s *stack) newSecret(text string) (arn string) {
	return *must.Value(s.secrets.CreateSecret(s.T.Context(), &secretsmanager.CreateSecretInput{Name: new(testbed.Name("s")), SecretString: &text}))(s.T).ARN
}

func (s *stack) rotate(arn, text string) {
	must.Value(s.secrets.PutSecretValue(s.T.Context(), &secretsmanager.PutSecretValueInput{SecretId: &arn, SecretString: &text}))(s.T)
}

func (s *stack) declare(manifests ...rig.Manifest) (sha string) {
	return must.Value(s.repo.Commit("Change", map[string]string{"main.yaml": s.Expand(rig.YAML(manifests...))}))(s.T)
}

func (s *stack) pushTTL(ttl string) {
	s.declare(rig.Namespace("messageTTL: " + ttl))
	s.hint(source)
}

func (s *stack) hint(source string) {
	ce := must.Value(trigger.Hint{Source: source, Trigger: trigger.Push}.CloudEvent())(s.T)
	s.send(source, string(must.Value(json.Marshal(ce))(s.T)))
}

func (s *stack) send(group, body string) {
	must.Value(s.sqs.SendMessage(s.T.Context(), &sqs.SendMessageInput{
		QueueUrl: &s.queue, MessageBody: &body, MessageGroupId: &group, MessageDeduplicationId: new(uuid.NewString()),
	}))(s.T)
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

// receive waits for a batch.
func (s *stack) receive(queue string) (batch []events.SQSMessage) {
	s.T.Helper()
	must.Eventually(s.T, "a message", func() bool {
		for _, m := range must.Value(s.sqs.ReceiveMessage(s.T.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &queue, MaxNumberOfMessages: 10, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		}))(s.T).Messages {
			batch = append(batch, events.SQSMessage{MessageId: *m.MessageId, ReceiptHandle: *m.ReceiptHandle, Body: *m.Body, Attributes: m.Attributes})
		}
		return batch != nil
	})
	return batch
}

// feed invokes a function with a batch, and acknowledges it.
func (s *stack) feed(l *lambda, batch []events.SQSMessage, wantKept int) (kept []events.SQSMessage) {
	s.T.Helper()
	return s.acknowledge(batch, invoke[events.SQSEventResponse](l, events.SQSEvent{Records: batch}), wantKept)
}

// acknowledge deletes the messages that the reply does not list as failed, and returns the others.
func (s *stack) acknowledge(batch []events.SQSMessage, reply events.SQSEventResponse, wantKept int) (kept []events.SQSMessage) {
	s.T.Helper()
	for _, m := range batch {
		if slices.Contains(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
			kept = append(kept, m)
			continue
		}
		must.Value(s.sqs.DeleteMessage(s.T.Context(), &sqs.DeleteMessageInput{QueueUrl: &s.queue, ReceiptHandle: &m.ReceiptHandle}))(s.T)
	}
	if len(kept) != wantKept {
		s.T.Fatalf("%d of %d messages failed, want %d", len(kept), len(batch), wantKept)
	}
	return kept
}

// queued counts gitpush's messages, visible or not.
func (s *stack) queued() (count int) {
	names := []types.QueueAttributeName{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"}
	reply := must.Value(s.sqs.GetQueueAttributes(s.T.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &s.queue, AttributeNames: names}))(s.T)
	for _, name := range names {
		count += must.Value(strconv.Atoi(reply.Attributes[string(name)]))(s.T)
	}
	return count
}

// wantWrites checks the writes to managed resources since the last call, in any order.
func (s *stack) wantWrites(want ...string) {
	s.T.Helper()
	var got []string
	for _, write := range s.Managed(s.Proxy.Take()).Writes() {
		got = append(got, write.Method+" "+s.Abbreviate(strings.TrimPrefix(write.Path, "/admin/v2/")))
	}
	s.wantSet("writes", want, got)
}

func (s *stack) wantSet(what string, want, got []string) {
	s.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		s.T.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
