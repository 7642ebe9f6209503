package main

import (
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

const scheme = "persistent://"

type partitioning struct {
	Partitions int `json:"partitions"`
}

// rest checks everything with three GETs for each namespace, and three for each topic.
func (f floor) rest() error {
	pool := newPool()
	for i := range f.Namespaces {
		pool.Go(func() error { _, err := f.checkPartitions(i); return err })
	}
	f.checkNamespaces(pool)
	f.eachTopic(func(topic string) {
		path := "persistent/" + topic
		pool.Go(func() error { return expect(f, path+"/partitions", partitioning{workload.Partitions}) })
		pool.Go(func() error { return expect(f, path+"/messageTTL", f.TTL(topic)) })
		pool.Go(func() error { return expect(f, path+"/maxProducers", workload.MaxProducers) })
	})
	return pool.Wait()
}

func (f floor) checkNamespaces(pool *errgroup.Group) {
	for i := range f.Namespaces {
		pool.Go(func() error { return f.checkDocument(i) })
		pool.Go(func() error { return f.checkPartitioned(i) })
	}
}

func (f floor) checkDocument(namespace int) error {
	got, err := get[document](f, "namespaces/"+f.Namespace(namespace))
	if err != nil {
		return err
	}
	slices.Sort(got.Auth.Grants[workload.Role])
	return same(f.Namespace(namespace), got, declared())
}

func (f floor) checkPartitioned(namespace int) error {
	listed, err := f.list(namespace, "/partitioned")
	if err != nil {
		return err
	}
	for i := range f.Topics {
		if topic := f.Topic(namespace, i); !listed[scheme+topic] {
			return fmt.Errorf("%s differs: it is not a partitioned topic", topic)
		}
	}
	return nil
}

// checkPartitions returns the listing, which has system topics too.
func (f floor) checkPartitions(namespace int) (map[string]bool, error) {
	listed, err := f.list(namespace, "?includeSystemTopic=true")
	if err != nil {
		return nil, err
	}
	for i := range f.Topics {
		topic, count := f.Topic(namespace, i), 0
		for listed[fmt.Sprintf("%s%s-partition-%d", scheme, topic, count)] {
			count++
		}
		if err := same(topic, partitioning{count}, partitioning{workload.Partitions}); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func (f floor) list(namespace int, suffix string) (map[string]bool, error) {
	names, err := get[[]string](f, "persistent/"+f.Namespace(namespace)+suffix)
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
	}
	return listed, err
}
