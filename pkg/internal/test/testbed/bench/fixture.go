package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

const (
	sourceName = "s"
	unloaders  = 16
)

// shape is a workload's size.
type shape struct{ namespaces, topics int }

// w is the shape of the standard workload W(n).
func w(n int) shape { return shape{n, workload.W("", n).Topics} }

func (s shape) isW() bool { return s == w(s.namespaces) }

func (s shape) allTopics() int { return s.namespaces * s.topics }

func (s shape) String() string {
	if s.isW() {
		return fmt.Sprintf("W(%d)", s.namespaces)
	}
	return fmt.Sprintf("%d × %d topics", s.namespaces, s.topics)
}

// fixture is one copy of a workload: a tenant, a folder of manifests and a system namespace that nothing else uses.
type fixture struct {
	*bench
	workload.Workload
	shape       shape
	dir, system string
	edits       int
	hasLedger   bool
}

func (b *bench) newFixture(size shape) (*fixture, error) {
	s := &fixture{bench: b, shape: size, Workload: workload.W(testbed.Name("bench"), size.namespaces), system: testbed.Name("own") + "/system"}
	s.Topics, s.dir = size.topics, filepath.Join(b.scratch, s.Tenant)
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, err
	}
	return s, s.Write(s.dir)
}

func (s *fixture) env(r *route) []string {
	return []string{
		"PULSYNC_ADMIN_URL=" + r.adminURL, "PULSYNC_BROKER_URL=" + r.brokerURL,
		"PULSYNC_TOKEN=" + s.broker.Token(testbed.Superuser), "PULSYNC_SYSTEM_NAMESPACE=" + s.system,
	}
}

// edit gives the next topic a TTL that none has had. Successive edits go across the namespaces, and reach every topic.
func (s *fixture) edit() (namespace int, topic string) {
	namespace = s.edits % s.Namespaces
	topic = s.Topic(namespace, s.edits/s.Namespaces%s.Topics)
	s.edits++
	s.TTLs[topic] = workload.TopicTTL + s.edits
	return namespace, topic
}

// verifyTTL checks that the broker holds a topic's edited TTL.
func (s *fixture) verifyTTL(ctx context.Context, topic string) error {
	got, err := s.call(ctx, http.MethodGet, "persistent/"+topic+"/messageTTL")
	if err == nil && string(got) != fmt.Sprint(s.TTLs[topic]) {
		err = fmt.Errorf("the TTL of %s is %q, want %d", topic, got, s.TTLs[topic])
	}
	return err
}

// unload unloads the fixture's namespaces. A loaded namespace keeps the broker busy with a reader, compaction and periodic checks,
// which would slow later measurements.
func (s *fixture) unload(ctx context.Context) error {
	var namespaces []string
	for i := range s.Namespaces {
		namespaces = append(namespaces, s.Namespace(i))
	}
	if s.hasLedger {
		namespaces = append(namespaces, s.system)
	}
	var pool errgroup.Group
	pool.SetLimit(unloaders)
	for _, namespace := range namespaces {
		pool.Go(func() error {
			_, err := s.call(ctx, http.MethodPut, "namespaces/"+namespace+"/unload")
			return err
		})
	}
	return pool.Wait()
}

// call sends a request straight to the broker. path is below /admin/v2/.
func (b *bench) call(ctx context.Context, method, path string) ([]byte, error) {
	_, reply, err := b.broker.Send(ctx, method, "/admin/v2/"+path, "")
	return reply, err
}
