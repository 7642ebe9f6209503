package policy

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// partitionStats are the statistics of one partition, or of a topic that has none.
type partitionStats struct {
	id resource.ID

	StorageSize int64 `json:"storageSize"`
	// Published and Delivered count messages since the broker loaded the partition.
	Published     int64      `json:"msgInCounter"`
	Delivered     int64      `json:"msgOutCounter"`
	Publishers    []struct{} `json:"publishers"`
	Subscriptions map[string]struct {
		Backlog      int64      `json:"msgBacklog"`
		BacklogBytes int64      `json:"backlogSize"`
		Durable      bool       `json:"durable"`
		Consumers    []struct{} `json:"consumers"`
	} `json:"subscriptions"`
	Replication map[string]struct {
		Backlog int64 `json:"replicationBacklog"`
	} `json:"replication"`
}

// readPartitionStats asks each partition that exists, because the broker's own sum leaves out those that fail to answer.
func readPartitionStats(ctx context.Context, client adminapi.Client, topic string) ([]partitionStats, error) {
	id := resource.ID{Kind: resource.Topic, Name: topic}
	partitions, err := partitionCount(ctx, Target{Client: client, ID: id})
	if err != nil {
		return nil, err
	}
	var all []partitionStats
	for partition := range max(int(partitions), 1) {
		if partitions > 0 {
			id.Name = resource.Partition(topic, partition)
		}
		stats, err := adminapi.Get[partitionStats](ctx, client, topicPath(id)+"/stats", url.Values{"getPreciseBacklog": {"true"}})
		switch {
		case adminapi.IsAbsent(err):
			continue
		case err != nil:
			return nil, err
		case stats.Subscriptions == nil:
			return nil, adminapi.ErrBadReply
		}
		stats.id = id
		all = append(all, stats)
	}
	return all, nil
}

// topicUse says who would lose by a topic's deletion. The broker itself deletes unread messages without complaint.
func topicUse(ctx context.Context, t Target) (resource.DeletionBlockers, error) {
	partitions, err := readPartitionStats(ctx, t.Client, t.ID.Name)
	if err != nil {
		return resource.DeletionBlockers{}, err
	}
	if use := backlogOf(partitions, ""); use.Busy != "" {
		return use, nil
	}
	// Messages come before clients, since a client may be a function that the same run deletes.
	use, err := storedIn(ctx, t, partitions)
	if use.Busy == "" {
		noteClient(&use, partitions, "")
	}
	return use, err
}

func subscriptionUse(ctx context.Context, t Target) (resource.DeletionBlockers, error) {
	partitions, err := readPartitionStats(ctx, t.Client, t.ID.Name)
	use := backlogOf(partitions, t.ID.Part)
	if use.Busy == "" {
		noteClient(&use, partitions, t.ID.Part)
	}
	return use, err
}

// subscribers lists one subscription, or with "" all that are not the broker's own.
func (s partitionStats) subscribers(only string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Subscriptions)), func(name string) bool {
		return only != "" && name != only || isBrokerCursor(name)
	})
}

// backlogOf finds the messages that one subscription, or with "" any subscription or cluster, still waits for. Delayed messages are among them.
// The text has no counts, so that it stays the same while it stays true.
func backlogOf(partitions []partitionStats, only string) (use resource.DeletionBlockers) {
	for _, partition := range partitions {
		// Backlogs overlap, so the largest stands for the partition.
		var messages, bytes int64
		note := func(backlog, size int64, busy string) {
			if backlog > 0 && use.Busy == "" {
				use.Busy, use.Remedy = busy, "wait until it is drained"
			}
			if backlog > messages {
				messages, bytes = backlog, max(size, 0)
			}
		}
		for _, name := range partition.subscribers(only) {
			subscription := partition.Subscriptions[name]
			note(subscription.Backlog, subscription.BacklogBytes, fmt.Sprintf("subscription %q has unread messages", name))
		}
		if only == "" {
			for _, cluster := range slices.Sorted(maps.Keys(partition.Replication)) {
				note(partition.Replication[cluster].Backlog, 0, "it has messages that have not reached cluster "+cluster)
			}
		}
		use.Messages, use.Bytes = use.Messages+messages, use.Bytes+bytes
	}
	return use
}

// noteClient notes the first client that is connected to one subscription, or with "" to the topic.
func noteClient(use *resource.DeletionBlockers, partitions []partitionStats, only string) {
	for _, partition := range partitions {
		if client := partition.client(only); client != "" {
			use.Busy, use.Remedy, use.Connected = client, "wait until it is idle", true
			return
		}
	}
}

func (s partitionStats) client(only string) string {
	for _, name := range s.subscribers(only) {
		if len(s.Subscriptions[name].Consumers) > 0 {
			return fmt.Sprintf("subscription %q has a connected consumer", name)
		}
	}
	if only == "" && len(s.Publishers) > 0 {
		return "it has a connected producer"
	}
	return ""
}
