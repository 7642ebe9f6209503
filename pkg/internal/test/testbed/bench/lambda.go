package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// deployment is the four functions, and all that they talk to.
type deployment struct {
	*gitServer
	aws *localAWS
	// custom is a W(1) that is declared by the custom resources in cluster.
	custom       *fixture
	cluster      *kube.Cluster
	customConfig string
}

// measureLambda times each function's first invocation, in which it does its usual work.
func (b *bench) measureLambda(ctx context.Context) (err error) {
	d := &deployment{}
	if d.gitServer, err = b.appliedGitServer(ctx, nil); err != nil {
		return err
	}
	defer d.close()
	if d.aws, err = startLocalAWS(ctx, b.broker.Token(testbed.Superuser)); err != nil {
		return err
	}
	defer d.aws.stop()

	err = errors.Join(
		d.measure(ctx, "webhook", "queues a push", d.shape, d.webhook),
		d.measure(ctx, "sweep", "queues a sweep", d.shape, d.sweep),
		d.measure(ctx, "gitpush", "sets one TTL", d.shape, d.gitpush),
	)
	if err != nil {
		return err
	}
	// The API server starts only now, since it is never quite idle.
	if d.cluster, err = kube.Start(); err != nil {
		return err
	}
	defer d.cluster.Stop()
	if err := d.declareCustomResources(ctx); err != nil {
		return err
	}
	if err := d.measure(ctx, "crchange", "sets one TTL", d.custom.shape, d.crchange); err != nil {
		return err
	}
	return errors.Join(d.unload(ctx), d.custom.unload(ctx))
}

func (d *deployment) measure(ctx context.Context, function, work string, size shape, invoke measurement) error {
	info, err := os.Stat(d.bootstrap(function))
	if err != nil {
		return fmt.Errorf("%w; run make bench-lambda", err)
	}
	d.results.note("Lambda binary `%s`, for %s: %.1f MiB.", function, runtime.GOARCH, float64(info.Size())/mib)
	return d.takeTurns(ctx, size, d.direct, d.repeat, turn{figure{name: fmt.Sprintf("First invocation: `%s` %s", function, work)}, invoke})
}

func (d *deployment) bootstrap(function string) string {
	return filepath.Join(d.tool("lambda"), function, "bootstrap")
}

// invoke runs a function once. The function gets its token from Secrets Manager, as in a real deployment.
func (d *deployment) invoke(ctx context.Context, function string, env []string, event []byte) (sample, []byte, error) {
	env = slices.DeleteFunc(env, func(setting string) bool { return strings.HasPrefix(setting, "PULSYNC_TOKEN=") })
	dir, err := os.MkdirTemp(d.scratch, function)
	if err != nil {
		return nil, nil, err
	}
	return d.aws.invokeOnce(ctx, d.bootstrap(function), append(env, "TMPDIR="+dir), event)
}

func (d *deployment) webhook(ctx context.Context, r *route) (sample, error) {
	body := fmt.Sprintf(`{"ref":"refs/heads/%s","after":%q}`, gitrepo.Branch, d.head)
	request := events.LambdaFunctionURLRequest{RawPath: "/", Body: body, Headers: map[string]string{
		"content-type": "application/json", "x-github-event": "push", "x-github-delivery": d.head,
		"x-hub-signature-256": gitrepo.Sign(webhookSecret, []byte(body)),
	}}
	request.RequestContext.HTTP.Method = http.MethodPost
	event, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	s, reply, err := d.invoke(ctx, "webhook", d.sourceEnv(r), event)
	var response events.LambdaFunctionURLResponse
	if err == nil && (json.Unmarshal(reply, &response) != nil || response.StatusCode != http.StatusAccepted) {
		err = fmt.Errorf("the webhook answered %s", reply)
	}
	return s, err
}

func (d *deployment) sweep(ctx context.Context, r *route) (sample, error) {
	s, _, err := d.invoke(ctx, "sweep", d.sourceEnv(r), []byte("{}"))
	return s, err
}

func (d *deployment) gitpush(ctx context.Context, r *route) (sample, error) {
	if err := d.commitEdit(); err != nil {
		return nil, err
	}
	s, err := d.invokeWithHint(ctx, "gitpush", d.sourceEnv(r), trigger.Push)
	return s, errors.Join(err, d.verifyTTL(ctx, d.edited))
}

func (d *deployment) crchange(ctx context.Context, r *route) (sample, error) {
	namespace, topic := d.custom.edit()
	_, manifests := d.custom.File(namespace)
	if _, err := d.cluster.Kubectl(manifests, "apply", "--namespace=bench", "--filename=-"); err != nil {
		return nil, err
	}
	s, err := d.invokeWithHint(ctx, "crchange", append(d.custom.env(r), "PULSYNC_CONFIG="+d.customConfig), trigger.CR)
	return s, errors.Join(err, d.custom.verifyTTL(ctx, topic))
}

// invokeWithHint invokes a function with one SQS message, as Lambda's poller would.
func (d *deployment) invokeWithHint(ctx context.Context, function string, env []string, trigger string) (sample, error) {
	body, err := encodeHint(trigger)
	if err != nil {
		return nil, err
	}
	event, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
		MessageId: "1", Body: string(body), Attributes: map[string]string{"ApproximateReceiveCount": "1", "MessageGroupId": sourceName},
	}}})
	if err != nil {
		return nil, err
	}
	s, reply, err := d.invoke(ctx, function, env, event)
	var response events.SQSEventResponse
	if err == nil && (json.Unmarshal(reply, &response) != nil || len(response.BatchItemFailures) > 0) {
		err = fmt.Errorf("%s answered %s", function, reply)
	}
	return s, err
}

// declareCustomResources ends with an invocation that is not measured, since it adds every finalizer and status.
func (d *deployment) declareCustomResources(ctx context.Context) (err error) {
	if d.custom, err = d.newFixture(w(1)); err != nil {
		return err
	}
	// The floor creates the resources. Had pulsync applied them from a folder, the move to Kubernetes would need approval.
	if _, err := d.custom.floor("apply")(ctx, d.direct); err != nil {
		return err
	}
	d.custom.hasLedger = true
	if _, err := d.cluster.Kubectl("", "create", "namespace", "bench"); err != nil {
		return err
	}
	kubeconfig, err := d.cluster.Kubectl("", "config", "view", "--raw", "--flatten")
	if err != nil {
		return err
	}
	kubeconfigFile := filepath.Join(d.scratch, "kubeconfig")
	d.customConfig = filepath.Join(d.scratch, "custom.yaml")
	settings := fmt.Sprintf("sources: [{name: %s, kubernetes: {namespace: bench, kubeconfig: %q}, scope: {tenants: [%q]}}]",
		sourceName, kubeconfigFile, d.custom.Tenant)
	if err := errors.Join(os.WriteFile(kubeconfigFile, []byte(kubeconfig), 0o600), os.WriteFile(d.customConfig, []byte(settings), 0o600)); err != nil {
		return err
	}
	_, err = d.crchange(ctx, d.direct)
	return err
}
