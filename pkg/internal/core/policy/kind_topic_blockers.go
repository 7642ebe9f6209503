package policy

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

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

// storedIn judges the messages that a topic stores although no subscription waits for them:
//
//	never read                                      blocks the deletion
//	read, and kept by retention or compaction       needs approval
//	read, and only waiting for the broker to trim   is no obstacle
//
// The broker cannot tell a subscription that acknowledged a message from one that started after it, so both count as having read it.
func storedIn(ctx context.Context, t Target, partitions []partitionStats) (resource.DeletionBlockers, error) {
	var use resource.DeletionBlockers
	var unread, compacted bool
	var lastEntries []string
	for _, partition := range partitions {
		_, compacts := partition.Subscriptions[compactionSubscription]
		if partition.StorageSize == 0 && !compacts {
			continue
		}
		storage, err := readInternalStats(ctx, t.Client, partition.id)
		if err != nil {
			return resource.DeletionBlockers{}, err
		}
		messages := max(*storage.Entries, storage.Compacted.Entries)
		if messages == 0 {
			continue
		}
		use.Messages, use.Bytes = use.Messages+messages, use.Bytes+max(storage.Bytes, storage.Compacted.Bytes)
		lastEntries = append(lastEntries, partition.id.Name, storage.LastEntry)
		subscribed := slices.ContainsFunc(partition.subscribers(""), func(name string) bool { return partition.Subscriptions[name].Durable })
		// A subscription that has gone leaves only the counters, which the compactor's own reads also raise.
		delivered := !compacts && storage.AddedSinceLoad >= *storage.Entries && partition.Delivered >= max(partition.Published, 1)
		unread, compacted = unread || !subscribed && !delivered, compacted || compacts
	}
	if use.Messages == 0 {
		return resource.DeletionBlockers{}, nil
	}
	use.Stored = resource.Digest(lastEntries...)
	switch {
	case use.Stored == t.AcceptedMessages:
		return resource.DeletionBlockers{Stored: use.Stored}, nil
	case unread:
		use.Busy, use.Remedy = "it stores messages and has no subscription", "declare it with lifecyclePolicy: KeepAfterDeletion to keep it"
		return use, nil
	case compacted:
		use.Risk = "compaction keeps its acknowledged messages"
		return use, nil
	}
	if retains, err := hasRetention(ctx, t); err != nil || !retains {
		return resource.DeletionBlockers{Stored: use.Stored}, err
	}
	use.Risk = "retention keeps its acknowledged messages"
	return use, nil
}

// hasRetention reports whether a retention policy at any level may keep a topic's acknowledged messages.
func hasRetention(ctx context.Context, t Target) (bool, error) {
	p := t.kind().Policy(retentionName)
	// The applied value leaves out a global policy.
	for _, scope := range []string{"applied", "isGlobal"} {
		request := p.request(http.MethodGet, t)
		request.Query = url.Values{scope: {"true"}}
		raw, err := t.Client.Do(ctx, request)
		if adminapi.IsUnserved(err) {
			return namespaceHasRetention(ctx, t)
		}
		if err != nil {
			return false, err
		}
		values, err := p.parse(raw)
		if err != nil || keepsMessages(values[retentionName]) {
			return true, err
		}
	}
	return false, nil
}

// namespaceHasRetention serves a broker without topic policies. A default that cannot be read may keep messages.
func namespaceHasRetention(ctx context.Context, t Target) (bool, error) {
	t.ID, _ = t.ID.Parent()
	p := t.kind().Policy(retentionName)
	value := t.kind().Read(ctx, t, []*Policy{p}).Get(retentionName)
	if value.IsUnset() {
		fallback := p.ReadDefault(ctx, t.Client)
		return fallback.Err != nil || keepsMessages(fallback), nil
	}
	return keepsMessages(value), value.Err
}

func keepsMessages(retention resource.Value) bool {
	return or(resource.Wire[retentionWire](retention), retentionWire{}) != retentionWire{}
}
