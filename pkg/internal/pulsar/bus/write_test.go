package bus

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

// countedReply answers every admin request with the same body, and counts the requests.
type countedReply struct {
	body     string
	requests int
}

func (c *countedReply) Do(context.Context, adminapi.Request) ([]byte, error) {
	c.requests++
	return []byte(c.body), nil
}

func TestOnlyManyMessagesToAnUnreplicatedTopicAreBatched(t *testing.T) {
	for name, c := range map[string]struct {
		clusters string
		messages int
		want     bool
		requests int
	}{
		"one cluster":         {`["a"]`, minBatch, true, 1},
		"too few messages":    {`["a"]`, minBatch - 1, false, 0},
		"two clusters":        {`["a", "b"]`, minBatch, false, 1},
		"an unreadable reply": {`<html>`, minBatch, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			// The cache expires by the clock, which stands still in the bubble.
			synctest.Test(t, func(t *testing.T) {
				admin := &countedReply{body: c.clusters}
				b := New(config.Connection{}, nil, admin)
				mayBatch := func(wantRequests int) {
					t.Helper()
					if got := b.MayBatch(t.Context(), "persistent://a/b/c", c.messages); got != c.want || admin.requests != wantRequests {
						t.Errorf("got %t after %d requests, want %t after %d", got, admin.requests, c.want, wantRequests)
					}
				}
				mayBatch(c.requests)
				mayBatch(c.requests)
				time.Sleep(replicationCacheTTL)
				mayBatch(2 * c.requests)
			})
		})
	}
}

func TestCompareOrdersBySegmentThenEntryThenBatchIndex(t *testing.T) {
	ordered := []pulsar.MessageID{pulsar.NewMessageID(1, 8, 5, 0), pulsar.NewMessageID(1, 9, 0, 0), pulsar.NewMessageID(1, 9, 1, 0), pulsar.NewMessageID(2, 0, -1, 0)}
	for i, later := range ordered[1:] {
		if Compare(ordered[i], later) >= 0 || Compare(later, ordered[i]) <= 0 {
			t.Errorf("%s is not before %s", ordered[i], later)
		}
	}
	if Compare(pulsar.NewMessageID(1, 9, -1, 0), pulsar.NewMessageID(1, 9, 0, 0)) != 0 {
		t.Error("an unbatched message differs from the first of a batch")
	}
}
