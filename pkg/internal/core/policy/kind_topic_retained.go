package policy

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// partitionStorage is what a partition's internal statistics say of its ledgers, offloaded ones included.
type partitionStorage struct {
	Entries        *int64 `json:"numberOfEntries"`
	Bytes          int64  `json:"totalSize"`
	AddedSinceLoad int64  `json:"entriesAddedCounter"`
	LastEntry      string `json:"lastConfirmedEntry"`
	// Compacted has -1 in both fields if the partition was never compacted.
	Compacted struct {
		Entries int64 `json:"entries"`
		Bytes   int64 `json:"size"`
	} `json:"compactedLedger"`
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
		storage, err := adminapi.Get[partitionStorage](ctx, t.Client, topicPath(partition.id)+"/internalStats", nil)
		if err == nil && storage.Entries == nil {
			err = adminapi.ErrBadReply
		}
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
	// The applied value leaves out a global policy.
	for _, scope := range []string{"applied", "isGlobal"} {
		request := topicKind.Policy(retentionName).request(http.MethodGet, t)
		request.Query = url.Values{scope: {"true"}}
		raw, err := t.Client.Do(ctx, request)
		if adminapi.IsUnserved(err) {
			return namespaceHasRetention(ctx, t)
		}
		if err != nil {
			return false, err
		}
		values, err := topicKind.Policy(retentionName).parse(raw)
		if err != nil || keepsMessages(values[retentionName]) {
			return true, err
		}
	}
	return false, nil
}

// namespaceHasRetention serves a broker without topic policies. A default that cannot be read may keep messages.
func namespaceHasRetention(ctx context.Context, t Target) (bool, error) {
	t.ID, _ = t.ID.Parent()
	p := namespaceKind.Policy(retentionName)
	value := namespaceKind.Read(ctx, t, []*Policy{p}).Get(retentionName)
	if value.IsUnset() {
		fallback := p.ReadDefault(ctx, t.Client)
		return fallback.Err != nil || keepsMessages(fallback), nil
	}
	return keepsMessages(value), value.Err
}

func keepsMessages(retention resource.Value) bool {
	return or(resource.Wire[retentionWire](retention), retentionWire{}) != retentionWire{}
}
