package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// IsPersistentTopic reports whether a resource is a topic that stores messages.
func IsPersistentTopic(id resource.ID) bool {
	return id.Kind == resource.Topic && strings.HasPrefix(id.Name, persistent)
}

// PersistentTopics lists the topics of a namespace that can hold users' messages, declared or not.
func PersistentTopics(ctx context.Context, client adminapi.Client, namespace resource.ID) ([]resource.ID, error) {
	names, err := adminapi.Get[[]string](ctx, client, adminV2+"persistent/"+namespace.Name, nil)
	var ids []resource.ID
	for _, name := range names {
		if topic, _ := resource.CutPartition(name); !isSystemTopic(name) {
			ids = append(ids, resource.ID{Kind: resource.Topic, Name: topic})
		}
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return slices.Compact(ids), err
}

// Measure reads what a cut would drop from a topic at the given time. The broker loads the topic to answer.
// Replayed counts a subscription that is about to be created at the earliest message.
func Measure(ctx context.Context, client adminapi.Client, topic resource.ID, cut Tightening, replayed bool, now time.Time) Loss {
	partitions, err := partitionCount(ctx, Target{Client: client, ID: topic})
	if err != nil {
		return Loss{Err: err}
	}
	var total Loss
	// The broker's own sum over partitions leaves out those that fail to answer.
	for index := range max(partitions, 1) {
		m := &meter{ctx: ctx, client: client, path: topicPath(topic), now: now}
		if partitions > 0 {
			m.path = topicPath(resource.ID{Kind: resource.Topic, Name: resource.Partition(topic.Name, int(index))})
		}
		h := m.holdings()
		if replayed {
			h.cursors, h.backlogBytes = append(h.cursors, cursor{backlog: h.entries}), h.bytes
		}
		loss := cut.loss(h)
		if m.err != nil && !adminapi.IsAbsent(m.err) {
			return Loss{Err: m.err}
		}
		total = total.Add(loss)
	}
	return total
}

// meter reads one partition, and keeps the first failure.
type meter struct {
	ctx    context.Context
	client adminapi.Client
	path   string
	now    time.Time
	err    error
}

func measured[T any](m *meter, endpoint string, query url.Values) T {
	reply, err := adminapi.Get[T](m.ctx, m.client, m.path+"/"+endpoint, query)
	m.err = cmp.Or(m.err, err)
	return reply
}

// entryLog is a partition's internal stats: its ledgers, and the cursors on them.
type entryLog struct {
	Entries *int64 `json:"numberOfEntries"`
	Bytes   int64  `json:"totalSize"`
	Ledgers []struct {
		ID      int64 `json:"ledgerId"`
		Entries int64 `json:"entries"`
	} `json:"ledgers"`
	Cursors map[string]struct {
		Acknowledged string `json:"markDeletePosition"`
	} `json:"cursors"`
	Compacted struct {
		Entries int64 `json:"entries"`
	} `json:"compactedLedger"`
}

// before counts the stored entries before a position.
func (l entryLog) before(ledgerID, entryID int64) int64 {
	var count int64
	for i, ledger := range l.Ledgers {
		entries := ledger.Entries
		if i == len(l.Ledgers)-1 {
			// The open ledger reports no entries.
			entries = *l.Entries - count
		}
		switch {
		case ledger.ID < ledgerID:
			count += entries
		case ledger.ID == ledgerID:
			return count + min(max(entryID, 0), entries)
		default:
			return count
		}
	}
	return count
}

// readers are the part of a partition's stats that tells who waits for its entries.
type readers struct {
	BacklogBytes  int64      `json:"backlogSize"`
	Publishers    []struct{} `json:"publishers"`
	Subscriptions map[string]struct {
		Backlog    int64      `json:"msgBacklog"`
		Durable    bool       `json:"isDurable"`
		Consumers  []struct{} `json:"consumers"`
		LastAsked  int64      `json:"lastConsumedFlowTimestamp"`
		LastAcked  int64      `json:"lastAckedTimestamp"`
		LastServed int64      `json:"lastConsumedTimestamp"`
	} `json:"subscriptions"`
	Replication map[string]struct {
		Backlog   int64 `json:"replicationBacklog"`
		Connected bool  `json:"connected"`
	} `json:"replication"`
}

func (m *meter) holdings() holdings {
	log := measured[entryLog](m, "internalStats", nil)
	if m.err == nil && log.Entries == nil {
		m.err = adminapi.ErrBadReply
	}
	if m.err != nil || *log.Entries == 0 && log.Compacted.Entries <= 0 {
		return holdings{olderThan: func(int64) int64 { return 0 }}
	}
	stats := measured[readers](m, "stats", url.Values{"getPreciseBacklog": {"true"}})
	if m.err == nil && stats.Subscriptions == nil {
		m.err = adminapi.ErrBadReply
	}
	h := holdings{
		entries: *log.Entries, bytes: log.Bytes, backlogBytes: stats.BacklogBytes, compacted: log.Compacted.Entries, hasProducer: len(stats.Publishers) > 0,
		olderThan: func(seconds int64) int64 { return m.olderThan(log, seconds) },
	}
	// A cursor has its subscription's name in the encoding of a URL's query.
	passed, stored := map[string]int64{}, map[string]string{}
	for encoded, c := range log.Cursors {
		var ledgerID, entryID int64
		if _, err := fmt.Sscanf(c.Acknowledged, "%d:%d", &ledgerID, &entryID); err != nil {
			m.err = cmp.Or(m.err, adminapi.ErrBadReply)
		}
		name, _ := url.QueryUnescape(encoded)
		passed[name], stored[name] = log.before(ledgerID, entryID+1), encoded
	}
	for _, name := range slices.Sorted(maps.Keys(stats.Subscriptions)) {
		if s := stats.Subscriptions[name]; !isBrokerCursor(name) {
			idleFor := func() int64 { return m.idleFor(stored[name], max(s.LastAsked, s.LastAcked, s.LastServed)) }
			h.cursors = append(h.cursors, cursor{passed: passed[name], backlog: s.Backlog, durable: s.Durable, connected: len(s.Consumers) > 0, idleFor: idleFor})
		}
	}
	for _, replicator := range stats.Replication {
		h.cursors = append(h.cursors, cursor{passed: max(h.entries-replicator.Backlog, 0), backlog: replicator.Backlog, durable: true, connected: replicator.Connected})
	}
	return h
}

// olderThan has the broker search for the first entry that is younger.
func (m *meter) olderThan(log entryLog, seconds int64) int64 {
	if seconds <= 0 || *log.Entries == 0 {
		return *log.Entries
	}
	first := measured[struct {
		Ledger *int64 `json:"ledgerId"`
		Entry  int64  `json:"entryId"`
	}](m, "messageid/"+strconv.FormatInt(max(m.now.Unix()-seconds, 0)*1000, 10), nil)
	if first.Ledger == nil {
		// The partition exists, so not even a 404 means that it holds nothing.
		if m.err == nil || adminapi.IsAbsent(m.err) {
			m.err = adminapi.ErrBadReply
		}
		return 0
	}
	return log.before(*first.Ledger, first.Entry)
}

// idleFor counts from a subscription's last use. The broker forgets that when it loads the topic, and then the subscription's creation is the earliest that it can be.
func (m *meter) idleFor(cursorName string, lastUsedMillis int64) int64 {
	since := time.UnixMilli(lastUsedMillis)
	if lastUsedMillis == 0 {
		info := measured[struct {
			Cursors map[string]struct {
				Created string `json:"creationDate"`
			} `json:"cursors"`
		}](m, "internal-info", nil)
		var err error
		if since, err = time.Parse(time.RFC3339, info.Cursors[cursorName].Created); err != nil {
			return math.MaxInt64
		}
	}
	return int64(m.now.Sub(since) / time.Second)
}
