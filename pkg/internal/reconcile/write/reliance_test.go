package write

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/canned"
)

const (
	ttlPath   = " persistent/t/n/x/messageTTL"
	removeTTL = "DELETE" + ttlPath
)

var (
	removal      = policy.Edit{Key: policy.TimeToLiveKey, Before: resource.ValueOf(60)}
	namespaceTTL = policy.Edit{Key: policy.TimeToLiveKey, After: resource.ValueOf(60)}
	globalTTL    = policy.Edit{Key: "global." + policy.TimeToLiveKey, After: resource.ValueOf(60)}
)

func editing(id resource.ID, edits ...policy.Edit) *result.Resource {
	planned := &plan.Resource{Steps: plan.Steps{ID: id, Live: resource.Live{Exists: true}}, Declared: &resource.Declared{ID: id}}
	for _, edit := range edits {
		planned.Changes = append(planned.Changes, &plan.Change{Edit: edit})
	}
	return result.Of(planned)
}

// timedClient notes how long after it began each removal of the topic's TTL was sent.
type timedClient struct {
	canned.Client
	began    time.Time
	removals []time.Duration
}

func (c *timedClient) Do(ctx context.Context, request adminapi.Request) ([]byte, error) {
	if request.Method == http.MethodDelete && strings.HasSuffix(request.Path, "/messageTTL") {
		c.removals = append(c.removals, time.Since(c.began))
	}
	return c.Client.Do(ctx, request)
}

// writeSingly writes each resource as a batch of its own, and returns when the TTLs were removed.
func writeSingly(stop, work context.Context, writer *Writer, resources ...*result.Resource) []time.Duration {
	client := &timedClient{began: time.Now(), Client: canned.Client{Replies: canned.Replies{
		removeTTL: "", "GET" + ttlPath: "", "POST" + ttlPath + "?isGlobal=true&messageTTL=60": "", "GET" + ttlPath + "?isGlobal=true": "60",
		"POST namespaces/t/n/messageTTL": "", getNamespace: `{"auth_policies":{},"message_ttl_in_seconds":60}`, getTopic: aTopic, "GET brokers/version": "4.0.7",
	}}}
	writer.Client, writer.Staleness, writer.Workers = client, adminapi.Staleness(5*time.Second), func() int { return 1 }
	writer.ErasesQuickWrites = func(context.Context) bool { return false }
	for _, r := range resources {
		writer.WriteBatch(stop, work, Batch{Resources: []*result.Resource{r}, Block: func(*result.Resource) {}, OnWritten: func() {}})
	}
	return client.removals
}

func TestARemovalWaitsForTheLimitsThatItReliesOn(t *testing.T) {
	for name, c := range map[string]struct {
		resources []*result.Resource
		want      []time.Duration
	}{
		"the batches of a phase do not wait for each other": {[]*result.Resource{editing(topic, removal), editing(topic, removal)}, []time.Duration{0, 0}},
		"they wait once for the namespace": {
			[]*result.Resource{editing(namespace, namespaceTTL), editing(topic, removal), editing(topic, removal)}, []time.Duration{5 * time.Second, 5 * time.Second},
		},
		"the limit moves to the topic's other scope": {[]*result.Resource{editing(topic, removal, globalTTL)}, []time.Duration{5 * time.Second}},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := writeSingly(t.Context(), t.Context(), &Writer{}, c.resources...); !slices.Equal(got, c.want) {
				t.Errorf("%s: removed after %v, want %v", name, got, c.want)
			}
			for _, r := range c.resources {
				if len(r.Failures()) > 0 {
					t.Errorf("%s: %s failed with %v", name, r.ID, r.Failures())
				}
			}
		})
	}
}

func TestARunThatStopsWhileItWaitsHasChangedNoLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		changedAt, r := time.Now(), editing(topic, removal)
		writer := &Writer{LimitChangedAt: changedAt}
		if removed := writeSingly(stop, t.Context(), writer, r); removed != nil || !r.IsNotReached() || !writer.LimitChangedAt.Equal(changedAt) {
			t.Errorf("removed after %v, withheld as %q, and the limit counts as changed %s later", removed, r.Withheld, writer.LimitChangedAt.Sub(changedAt))
		}
	})
}

func TestALimitStaysIfTheRunEndsBeforeItsReplacementIsInForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r := editing(topic, removal, globalTTL)
		removed := writeSingly(ctx, ctx, &Writer{}, r)
		if failure := r.Change(removal.Key).Failure; removed != nil || failure == nil || !strings.Contains(failure.Error(), "before global.messageTTL was in force") {
			t.Errorf("removed after %v, with the failure %v", removed, failure)
		}
	})
}
