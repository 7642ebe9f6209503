package computetest

import (
	"context"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func TestManyChangesCostOneUpdate(t *testing.T) {
	b := newBench(t)
	b.source.Declare(function(localJar + "parallelism: 1, userConfig: {a: 1}")).Push()
	b.build("two")
	b.source.Declare(function(localJar+"parallelism: 2, resources: {ram: 512Mi}, logTopic: $T/ns/log")).Push().
		Wrote(b.staging("two"), "PUT "+functionPath).Says("parallelism: 1 → 2", "1Gi → 512Mi")
	b.has(functionPath, "userConfig", "{}")
}

// listening notes how the last request ended.
type listening struct {
	adminapi.Client
	last error
}

func (l *listening) Do(ctx context.Context, request adminapi.Request) (body []byte, err error) {
	body, l.last = l.Client.Do(ctx, request)
	return body, l.last
}

func TestAnUpdateWithNoChangeIsSuccess(t *testing.T) {
	b := newBench(t)
	b.source.Declare(sink(localNar + "parallelism: 1")).Push()
	b.source.Push().Wrote()

	target := policy.Target{Client: b.Admin(), ID: resource.ID{Kind: resource.Sink, Name: b.Expand("$T/ns/k")}}
	client := &listening{Client: target.Client}
	target.Client = client
	b.must(policy.KindOf(resource.Sink).Write(context.Background(), target, []policy.Edit{{Key: "parallelism", After: resource.ValueOf(1)}}))
	if client.last == nil || !strings.Contains(client.last.Error(), "400 Update contains no change") {
		t.Fatalf("the worker answered %v", client.last)
	}
}

func TestAFixedFieldNeedsReplacementAndTheRestGoesOn(t *testing.T) {
	b := newBench(t)
	b.source.Declare(sink(localNar + "autoAck: false, retainOrdering: false").Operator()).Push()
	b.has(sinkPath, "autoAck", "false")

	b.source.Declare(sink(localNar + "autoAck: false, retainOrdering: true, parallelism: 2").Operator())
	b.source.TryPush().Fails("spec.retainOrdering cannot be updated, so this needs replacement").Wrote("PUT " + sinkPath)
	b.has(sinkPath, "parallelism", "2")
	b.source.TryPush().Fails("needs replacement").Wrote()
	b.source.Declare(sink(localNar + "autoAck: false, parallelism: 2, inputs: [$T/ns/other]").Operator()).TryPush().Fails("the set of topics cannot be updated").Wrote()
}

func TestAnotherLanguageNeedsReplacement(t *testing.T) {
	b := newBench(t)
	b.source.Declare(function(localJar)).Push()
	b.source.File("code.py", "pass").Declare(function("py: {path: code.py}")).Plan().Fails("runtime", "needs replacement")
	b.source.TryPush().Fails("needs replacement").Wrote()
}

func TestInputsCompareHoweverTheyAreSpelt(t *testing.T) {
	b := newBench(t)
	pattern := `topicsPattern: "persistent://$T/ns/more-.*", `
	b.source.Declare(sink(localNar + pattern + "processingGuarantees: EFFECTIVELY_ONCE, retainOrdering: false")).Push().Says("always keeps the order")
	b.source.Declare(sink(localNar + pattern + `processingGuarantees: EFFECTIVELY_ONCE, inputs: [], inputSpecs: {"persistent://$T/ns/out": {}}`)).Push().Wrote()
}

func TestEveryUpdateRepeatsWhatTheWorkerWouldErase(t *testing.T) {
	b := newBench(t)
	inputs := localJar + "inputSpecs: {$T/ns/in: {consumerProperties: {team: red}}}, "
	b.source.Declare(function(inputs)).Push()
	run := b.source.Declare(function(inputs + "timeoutMs: 5000")).Push().Wrote("PUT " + functionPath)
	if body := run.Managed.Writes()[0].Body; !strings.Contains(body, `"consumerProperties":{"team":"red"}`) {
		t.Errorf("the update lacks the consumer's properties:\n%s", body)
	}
	run = b.source.Declare(function(localJar + "timeoutMs: 5000")).Push().Wrote("PUT " + functionPath)
	if update := run.Managed.Writes()[0]; strings.Contains(update.Body, "red") || update.Status/100 != 2 {
		t.Errorf("the properties were not removed: %d\n%s", update.Status, update.Body)
	}
}

func TestAnUpdateThatWouldResetADeclaredValueFails(t *testing.T) {
	b := newBench(t)
	const declared = localJar + "forwardSourceMessageProperty: false, "
	b.source.Declare(function(declared)).Push()
	b.source.Declare(function(declared + "timeoutMs: 5000")).TryPush().Fails("forget spec.forwardSourceMessageProperty").Wrote()
	b.source.Declare(function(localJar + "timeoutMs: 5000")).Push().Wrote("PUT " + functionPath)
	b.has(functionPath, "forwardSourceMessageProperty", "true")
}
