package acceptance

import (
	"context"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/ledger"
	"github.com/pulsync/pulsync/pkg/internal/state"
	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/testbed/workload"
)

func declareWorkload(s *rig.Source, w workload.Workload) *rig.Source {
	for name, text := range w.Files() {
		s.File(name, text)
	}
	return s
}

func wantRequests(t *testing.T, what string, run *rig.Run, reads, writes int) {
	t.Helper()
	if gotReads, gotWrites := len(run.All.Reads()), len(run.All.Writes()); gotReads != reads || gotWrites != writes {
		t.Errorf("%s: %d reads and %d writes, want %d and %d", what, gotReads, gotWrites, reads, writes)
	}
}

func TestWhatTheWorkloadCosts(t *testing.T) {
	t.Parallel()
	const n, topicCount = 20, 200
	r := rig.With(t, rig.Options{NoTenant: true})
	w := workload.W(r.Tenant, n)
	s := declareWorkload(r.Source("s"), w)

	// Of pulsync's own: two requests that find no parent, a tenant, a namespace, two topics and their twelve policies.
	first := s.Apply()
	// A broker that lags is asked until each write shows, and is sent the lost ones again, so there these are floors.
	wantFirst := func(what string, got, want int) {
		if got < want || got > want && !r.Broker.Lags() {
			t.Errorf("the first apply: %d %s, want %d", got, what, want)
		}
	}
	wantFirst("writes", len(first.All.Writes()), 18+1+2*n+3*topicCount)
	// The topics are read back in bulk too: two listings and a schema for each namespace.
	wantFirst("reads", len(first.Managed.Reads()), 5+2*n+3*n)

	// pulsync's own topics, the tenant and the broker's settings; then a document, two listings and a schema for each namespace.
	const check = 3 + 4*n
	wantRequests(t, "plan", s.Plan().Says("No changes."), check, 0)
	wantRequests(t, "sweep, which checks pulsync's own topics too", s.Sweep().Says("No changes."), check+12, 0)
	wantRequests(t, "plan without a ledger", declareWorkload(r.Source(""), w).Plan().Says("No changes."), check+topicCount, 0)

	w.TTLs[w.Topic(3, 4)] = 60
	wantRequests(t, "a push that edits one policy", declareWorkload(s, w).Push(), 5, 1)
	repeated := s.Push()
	if wantRequests(t, "a repeated delivery", repeated, 1, 0); len(repeated.Managed) > 0 {
		t.Errorf("a repeated delivery read %v", repeated.Managed.Strings())
	}
}

func TestAnAgedLedgerIsPackedAndLosesNothing(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	r.Source("other").Declare(manyTopics(20, "")...).Push()
	s := r.Source("s")
	s.Declare(rig.Namespace(""), rig.Topic("gone", "")).Push()

	// The ledger is made to say that the next run is the last before it is packed.
	cluster := r.Book().Cluster
	cluster.Unpacked = ledger.PackEvery - 1
	producer := r.Producer(r.System() + "/ledger")
	const fromLaterRelease = `{"version":1,"source":{"name":"later","novelty":7}}`
	for _, entry := range []state.Entry{cluster.Entry(), {Key: "source/later", Payload: []byte(fromLaterRelease)}} {
		if _, err := producer.Send(context.Background(), &pulsar.ProducerMessage{Key: entry.Key, Payload: entry.Payload}); err != nil {
			t.Fatal(err)
		}
	}
	producer.Close()
	s.Declare(rig.Namespace("messageTTL: 1h")).Push()

	copies, batched := map[string]int{}, 0
	for _, message := range r.Messages(r.System() + "/ledger") {
		copies[string(message.Payload())]++
		if message.ID().BatchIdx() > 0 {
			batched++
		}
	}
	if batched == 0 {
		t.Error("no two records share a batch")
	}
	if copies[fromLaterRelease] != 2 {
		t.Errorf("the ledger has %d exact copies of a record that no run changed, want 2", copies[fromLaterRelease])
	}
	if book := r.Book(); book.Cluster.Unpacked != 0 || len(book.Records("")) != 22 || len(book.Sources) != 3 {
		t.Errorf("after packing: %+v, %d records, %d sources", book.Cluster, len(book.Records("")), len(book.Sources))
	}
	s.Declare(rig.Namespace("")).Push().Wrote(http.MethodDelete + " " + ns + "/messageTTL")
}
