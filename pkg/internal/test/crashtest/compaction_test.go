package crashtest

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// The broker gives a new process a record, compacts the ledger, and then goes on from the compacted messages, which lack the record's deletion.
func TestACompactionDuringAReadBringsNoRecordBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Source(sourceName).Declare(rig.Namespace(""), rig.Topic("released", ""))
	s.Push()
	filler := r.HoldLock()
	for range 300 {
		must.Value(filler.Send(t.Context(), &pulsar.ProducerMessage{Key: "filler"}))(t)
	}
	filler.Close()
	s.Declare(rig.Namespace("")).Push()

	// Every reader but the compactor stalls in the filler.
	r.ByHand(http.MethodPost, ledgerPath(r)+"/subscriptionDispatchRate", `{"dispatchThrottlingRateInMsg": 100, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 3600}`)
	r.ByHand(http.MethodPost, ledgerPath(r)+"/__compaction/dispatchRate", `{"dispatchThrottlingRateInMsg": 1000000, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 1}`)
	r.AwaitTopicPolicies()
	planned := make(chan *result.Job)
	go func() { planned <- r.NewApp().Plan(context.Background(), s.Job) }()
	must.Eventually(t, "the read to stall", func() bool {
		var stats struct {
			Subscriptions map[string]struct{ MsgOutCounter int }
		}
		must.NoError(t, json.Unmarshal([]byte(r.ByHand(http.MethodGet, ledgerPath(r)+"/stats", "")), &stats))
		for name, subscription := range stats.Subscriptions {
			if name != "__compaction" && subscription.MsgOutCounter >= 50 {
				return true
			}
		}
		return false
	})
	r.Compact(ledgerPath(r))
	r.ByHand(http.MethodDelete, ledgerPath(r)+"/subscriptionDispatchRate", "")

	if job := <-planned; job.Failed() || len(job.Runs[0].Records) != 1 {
		t.Errorf("the plan ended with %v, and has %d records, want only the namespace's", job.Err, len(job.Runs[0].Records))
	}
}
