package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

const (
	sourceName = "s"
	superuser  = "admin"
	unloaders  = 16
)

// shape is a workload's size.
type shape struct{ namespaces, topics int }

func w(n int) shape { return shape{n, workload.W("", n).Topics} }

func (s shape) isW() bool { return s == w(s.namespaces) }

func (s shape) allTopics() int { return s.namespaces * s.topics }

func (s shape) String() string {
	if s.isW() {
		return fmt.Sprintf("W(%d)", s.namespaces)
	}
	return fmt.Sprintf("%d × %d topics", s.namespaces, s.topics)
}

// site is a workload in a tenant of its own, with its manifests and a system namespace of its own.
type site struct {
	*bench
	workload.Workload
	shape       shape
	dir, system string
	edits       int
	hasLedger   bool
}

func (b *bench) newSite(size shape) (*site, error) {
	s := &site{bench: b, shape: size, Workload: workload.W(testbed.Name("bench"), size.namespaces), system: testbed.Name("own") + "/system"}
	s.Topics, s.dir = size.topics, filepath.Join(b.scratch, s.Tenant)
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, err
	}
	return s, s.Write(s.dir)
}

func (s *site) env(r *route) []string {
	return []string{
		"PULSYNC_ADMIN_URL=" + r.adminURL, "PULSYNC_BROKER_URL=" + r.brokerURL,
		"PULSYNC_TOKEN=" + s.broker.Token(superuser), "PULSYNC_SYSTEM_NAMESPACE=" + s.system,
	}
}

// edit gives the next topic a TTL that none has had. Successive edits go across the namespaces, and reach every topic.
func (s *site) edit() (namespace int, topic string) {
	namespace = s.edits % s.Namespaces
	topic = s.Topic(namespace, s.edits/s.Namespaces%s.Topics)
	s.edits++
	s.TTLs[topic] = workload.TopicTTL + s.edits
	return namespace, topic
}

// verifyTTL asks the broker itself.
func (s *site) verifyTTL(ctx context.Context, topic string) error {
	got, err := s.call(ctx, http.MethodGet, "persistent/"+topic+"/messageTTL")
	if err == nil && string(got) != fmt.Sprint(s.TTLs[topic]) {
		err = fmt.Errorf("the TTL of %s is %q, want %d", topic, got, s.TTLs[topic])
	}
	return err
}

// retire unloads the site's namespaces. Loaded, each would cost later measurements a reader, a compaction and periodic checks.
func (s *site) retire(ctx context.Context) error {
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

// call goes straight to the broker, with a path below /admin/v2/.
func (b *bench) call(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.broker.AdminURL+"/admin/v2/"+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+b.broker.Token(superuser))
	return exchange(request)
}

func exchange(request *http.Request) ([]byte, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: status %d: %s", request.Method, request.URL.Path, response.StatusCode, reply)
	}
	return reply, err
}
