package hosttest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
)

// The run changes, removes, creates and deletes, and is killed on either side of each admin write.
func TestAKilledRunLosesNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	for _, write := range []struct{ method, path string }{
		{http.MethodDelete, "ns/deduplication"}, {http.MethodPost, "ns/messageTTL"},
		{http.MethodPut, "ns/new"}, {http.MethodPost, "ns/new/maxProducers"}, {http.MethodDelete, "ns/old"},
	} {
		for _, landed := range []bool{false, true} {
			t.Run(fmt.Sprint(write.method, " ", write.path, " landed=", landed), func(t *testing.T) {
				t.Parallel()
				killAt(t, proxy.Fault{Method: write.method, Path: "$T/" + write.path + "$"}, landed)
			})
		}
	}
}

func killAt(t *testing.T, at proxy.Fault, landed bool) {
	const cleanUp = "lifecyclePolicy: CleanUpAfterDeletion, "
	r := rig.New(t)
	s := r.Source("s").Declare(rig.Namespace("messageTTL: 1h, deduplication: true"), rig.Topic("old", cleanUp))
	s.Push()
	before := len(r.Events())
	s.Declare(rig.Namespace("messageTTL: 2h"), rig.Topic("new", cleanUp+"maxProducers: 1"))

	started := make(chan *process.Process, 1)
	at.Times, at.Hangup, at.Before = 1, true, func(request proxy.Request) {
		if landed {
			r.Hand(request.Method, request.Path, request.Body)
		}
		if err := (<-started).Kill(); err != nil {
			t.Error(err)
		}
	}
	r.Inject(at)
	victim, err := process.Start(r.Env(), binary, "apply", s.Dir, "--source", "s", "--yes")
	if err != nil {
		t.Fatal(err)
	}
	started <- victim
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if code, _ := victim.Wait(ctx); code != -1 {
		t.Fatalf("the run ended with %d, and was not killed:\n%s", code, victim.Output())
	}

	s.Push()
	changeByID := map[string]string{}
	for _, event := range r.Events()[before:] {
		if event.Change != nil {
			changeByID[event.ID] = r.Contract(report.ShortType(event.Type) + " " + event.Subject + " " + event.Change.Policy)
		}
	}
	want := []string{
		"policy.removed $T/ns deduplication", "policy.set $T/ns messageTTL", "policy.set persistent://$T/ns/new maxProducers",
		"resource.created persistent://$T/ns/new ", "resource.deleted persistent://$T/ns/old ",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Values(changeByID))); diff != "" {
		t.Fatalf("changes by event id (-want +got):\n%s", diff)
	}
	s.Declare(rig.Namespace(""), rig.Topic("new", cleanUp)).Push().Says("Applied: 2 removed.")
	s.Declare(rig.Namespace("")).Push().Says("Applied: 1 deleted.")
}
