// Package bulk reads all the topics of a namespace at once: their names from two
// listings, and their policies from the system topic in which the broker keeps them.
//
// That topic is not a published interface. So what this package gives may only confirm
// what is expected, and on any doubt it gives less rather than an error.
package bulk

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

// Reader is one look at a cluster. It reads each namespace once, and is safe for concurrent use.
type Reader struct {
	*cluster
	namespaces sync.Map
}

// cluster is what the looks of one run share.
type cluster struct {
	look *adminapi.Cache
	// admin is for replies that are too large to keep, or must be new.
	admin adminapi.Client
	bus   *bus.Bus
	log   *slog.Logger

	// givenUp means that a scan failed. Those that follow would wait for the same time-out.
	givenUp atomic.Bool
}

// New starts a look.
func New(look *adminapi.Cache, admin adminapi.Client, b *bus.Bus, log *slog.Logger) *Reader {
	return &Reader{cluster: &cluster{look: look, admin: admin, bus: b, log: log}}
}

// Again starts another look, which sees what has been written since.
func (r *Reader) Again() *Reader { return &Reader{cluster: r.cluster} }

// GaveUp reports whether a scan has failed, so that no more are tried.
func (r *Reader) GaveUp() bool { return r.givenUp.Load() }

// Namespace is what could be read of a namespace's topics.
type Namespace struct {
	partitions map[string]int32
	// policies is nil if there was no scan.
	policies *policyLog
}

// Topic is what is stored of a topic, or nil if the listings do not show it whole.
func (n *Namespace) Topic(name string) *policy.BulkTopic {
	partitions, listed := n.partitions[name]
	if !listed {
		return nil
	}
	stored := &policy.BulkTopic{Partitions: &partitions}
	if n.policies != nil {
		stored.Fields, stored.Local, stored.Global = n.policies.of(name)
	}
	return stored
}

// topicsPerRead is about how many topics a scan gets through for the cost of one request.
const topicsPerRead = 10

// Namespace reads a namespace, or waits for the read that is under way.
// It does not scan one that is too large for the single reads that this would spare.
func (r *Reader) Namespace(ctx context.Context, name string, spares int) *Namespace {
	read, _ := r.namespaces.LoadOrStore(name, sync.OnceValue(func() *Namespace { return r.read(ctx, name, spares) }))
	return read.(func() *Namespace)()
}

func (r *Reader) read(ctx context.Context, name string, spares int) *Namespace {
	path := "/admin/v2/persistent/" + name
	topics, err := adminapi.Get[[]string](ctx, r.admin, path, url.Values{"includeSystemTopic": {"true"}})
	if err != nil {
		return &Namespace{}
	}
	var read Namespace
	var listing sync.WaitGroup
	listing.Go(func() {
		if partitioned, err := adminapi.Get[[]string](ctx, r.admin, path+"/partitioned", nil); err == nil {
			read.partitions = countPartitions(topics, partitioned)
		}
	})
	// Opening a reader would create the system topic, and on some brokers that hides the policies kept elsewhere.
	if logs := logsAmong(topics, name); len(logs) > 0 && countTopics(topics) <= spares*topicsPerRead && !r.givenUp.Load() {
		read.policies, err = r.scan(ctx, name, logs)
		if err != nil && ctx.Err() == nil && !r.givenUp.Swap(true) {
			r.log.Info("topic policies are read one by one, which is slower", "namespace", name, "reason", err)
		}
	}
	listing.Wait()
	return &read
}

const systemTopicService = "org.apache.pulsar.broker.service.SystemTopicBasedTopicPoliciesService"

// isStore reports whether the broker keeps its topic policies in system topics. If not, one that exists is a leftover.
func (r *Reader) isStore(ctx context.Context, namespace string) bool {
	is, _ := adminapi.Memo(r.look, systemTopicService, func() (bool, error) {
		settings, err := policy.BrokerSettings(ctx, r.look)
		if adminapi.IsForbidden(err) {
			// A tenant admin can only tell whether topic policies are switched on.
			own := resource.ID{Kind: resource.Topic, Name: logOf(namespace)}
			_, err := r.admin.Do(ctx, adminapi.Request{Method: http.MethodGet, Path: "/admin/v2/persistent/" + own.Path() + "/messageTTL"})
			return err == nil, nil
		}
		service, isPluggable := settings["topicPoliciesServiceClassName"]
		return settings["topicLevelPoliciesEnabled"] == "true" && settings["systemTopicEnabled"] == "true" &&
			(!isPluggable || service == systemTopicService), nil
	})
	return is
}
