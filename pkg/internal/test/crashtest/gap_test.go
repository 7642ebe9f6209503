package crashtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestEventsAreNumberedWithoutHoles(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// This many events are sent in batches by key, and the grant's event has the subject of an earlier one.
	manifests := []rig.Manifest{withTTL(1), rig.Kind("PulsarPermission", `resourceType: namespace, resourceName: "$T/ns", roles: [a], actions: [consume]`)}
	for i := range 16 {
		manifests = append(manifests, rig.Topic(fmt.Sprint("t", i), "").Named(fmt.Sprint("t", i)))
	}
	source := r.Source(sourceName).Declare(manifests...)
	source.Push()
	manifests[0] = withTTL(2)
	source.Declare(manifests...).Push()
	for i, message := range r.Messages(r.System() + "/outcomes") {
		if got := message.Properties()[outcome.SequenceProperty]; got != strconv.Itoa(i+1) {
			t.Fatalf("message %d has the number %q", i+1, got)
		}
	}

	// A run that is killed once its events are out has not recorded their numbers.
	manifests[0] = withTTL(3)
	victim := point{channel: eventSend, after: true}.applyAndDisturb(r, source.Declare(manifests...), func(victim *process.Process) { _ = victim.Kill() })
	exitCode(t, victim)
	source.Push()
	var furthest int
	for _, message := range r.Messages(r.System() + "/outcomes") {
		number, err := strconv.Atoi(message.Properties()[outcome.SequenceProperty])
		if err != nil || number > furthest+1 {
			t.Fatalf("the number %d follows %d: %v", number, furthest, err)
		}
		furthest = max(furthest, number)
	}
}

func TestASubscriberIsToldOfWhatTheBrokerDropped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source, client := r.Source(sourceName), r.Client()
	source.Declare(withTTL(1)).Push()
	subscription := outcome.Subscription{Topic: outcome.Topic(r.System()), Name: "stuck", FromStart: true, CheckpointFile: filepath.Join(t.TempDir(), "checkpoint")}
	must.NoError(t, readOneRun(t, client, subscription))

	source.Declare(withTTL(2)).Push()
	source.Declare(withTTL(3)).Push()
	behind := stuckBacklog(r)
	if testbed.Soak() {
		// The broker checks quotas once a minute.
		setQuota(r, outcomesPath(r), "consumer_backlog_eviction")
	}
	must.Eventually(t, "the loss of events", func() bool {
		if !testbed.Soak() {
			r.Broker.Call(t, http.MethodPost, "/admin/v2/"+outcomesPath(r)+"/subscription/stuck/expireMessages/1", "")
		}
		return stuckBacklog(r) < behind
	})
	source.Declare(withTTL(4)).Push()

	if gap, ok := errors.AsType[*outcome.GapError](readOneRun(t, client, subscription)); !ok || gap.Missed == 0 || gap.Missed > uint64(behind) {
		t.Fatalf("got the gap %v, want one of at most %d events", gap, behind)
	}
	must.NoError(t, readOneRun(t, client, subscription))
}

// readOneRun subscribes until a run's summary comes.
func readOneRun(t *testing.T, client pulsar.Client, subscription outcome.Subscription) error {
	ctx, stop := context.WithCancel(must.Context(t))
	defer stop()
	return outcome.Subscribe(ctx, client, subscription, func(_ context.Context, event outcome.Event) error {
		if event.Run != nil {
			stop()
		}
		return nil
	})
}
