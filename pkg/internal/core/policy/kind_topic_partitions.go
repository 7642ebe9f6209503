package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// PartitionsKey is the policy that holds a topic's partition count.
const PartitionsKey = partitionsName

// topicListing names what a namespace holds. It leaves out system topics, and
// non-persistent topics without partitions, of which the broker keeps no record.
type topicListing struct {
	topics []string
	// strays are partitions whose topic has no metadata. A client that outlives a partitioned topic creates them.
	strays []string
}

func listNamespace(ctx context.Context, client adminapi.Client, namespace resource.ID) (listing topicListing, _ error) {
	var partitions []string
	partitioned := map[string]bool{}
	for _, route := range []string{"persistent/*", "persistent/*/partitioned", "non-persistent/*/partitioned"} {
		names, err := adminapi.Get[[]string](ctx, client, adminV2+strings.Replace(route, "*", namespace.Name, 1), nil)
		if err != nil {
			return topicListing{}, err
		}
		for _, name := range names {
			switch {
			case isSystemTopic(name):
			case isPartition(name):
				partitions = append(partitions, name)
			default:
				listing.topics, partitioned[name] = append(listing.topics, name), strings.HasSuffix(route, "/partitioned")
			}
		}
	}
	listing.strays = slices.DeleteFunc(partitions, func(name string) bool {
		topic, _ := resource.CutPartition(name)
		return partitioned[topic]
	})
	slices.Sort(listing.strays)
	return listing, nil
}

func topicIDs(names []string) (ids []resource.ID) {
	for _, name := range names {
		ids = append(ids, resource.ID{Kind: resource.Topic, Name: name})
	}
	return ids
}

func listTopics(ctx context.Context, client adminapi.Client, namespace resource.ID) ([]resource.ID, error) {
	listing, err := listNamespace(ctx, client, namespace)
	return topicIDs(listing.topics), err
}

// StrayPartitions names the partitions in a namespace that belong to no partitioned topic. No manifest can declare them.
func StrayPartitions(ctx context.Context, client adminapi.Client, namespace resource.ID) ([]string, error) {
	listing, err := listNamespace(ctx, client, namespace)
	return listing.strays, err
}

// strayPartitionsOf gives an incompleteError if the topic has partitions and no metadata.
func strayPartitionsOf(ctx context.Context, t Target) error {
	namespace, _ := t.ID.Parent()
	strays, err := StrayPartitions(ctx, t.Client, namespace)
	for _, name := range strays {
		if topic, _ := resource.CutPartition(name); topic == t.ID.Name {
			return incompleteError{
				state:  name + " is a partition without a partitioned topic",
				remedy: fmt.Sprintf("stop its clients, drain it, delete it with `pulsar-admin topics delete %s`, and apply again", name),
			}
		}
	}
	return err
}

// CheckGone fails for a resource that the broker calls missing although some of it is still stored.
func (k *Kind) CheckGone(ctx context.Context, t Target) error {
	if k.Name != resource.Topic {
		return nil
	}
	namespace, _ := t.ID.Parent()
	listing, err := listNamespace(ctx, t.Client, namespace)
	switch {
	case adminapi.IsAbsent(err):
		return nil
	case slices.Contains(listing.topics, t.ID.Name):
		// The broker lists the topics of a half-deleted namespace, and answers 404 for each.
		if _, err := partitionCount(ctx, t); isInHalfDeletedNamespace(err) {
			return halfDeletedNamespace(t.ID)
		}
	}
	return strayPartitionsOf(ctx, t)
}

// LacksPartitions reports whether some of the partitions that a topic's metadata counts do not exist, as after the
// broker's deletion of idle ones. Listed is how many a bulk read has seen, if it has seen them without a gap.
func LacksPartitions(ctx context.Context, t Target, values resource.Values, listed *int32) (bool, error) {
	count := or(resource.Wire[int32](values[partitionsName]), 0)
	if count == or(listed, 0) || !strings.HasPrefix(t.ID.Name, persistent) {
		return false, nil
	}
	// The listing only spares requests: a partition that it does not show is asked itself.
	existing, _ := adminapi.Get[nameSet](ctx, t.Client, adminV2+"persistent/"+t.ID.Namespace(), nil)
	for index := range int(count) {
		partition := resource.ID{Kind: resource.Topic, Name: resource.Partition(t.ID.Name, index)}
		if existing[partition.Name] {
			continue
		}
		_, err := adminapi.Get[struct{}](ctx, t.Client, topicPath(partition)+"/stats", nil)
		if exists, err := adminapi.Present(err); !exists {
			return err == nil, err
		}
	}
	return false, nil
}
