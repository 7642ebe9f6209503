package policy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Measure reads what a cut would drop from a topic at the given time. The broker loads the topic to answer.
// Replayed counts a subscription that is about to be created at the earliest message.
func Measure(ctx context.Context, client adminapi.Client, topic resource.ID, cut Tightening, replayed bool, now time.Time) Loss {
	var total Loss
	err := eachPartition(ctx, client, topic.Name, func(partition resource.ID) error {
		m := &meter{ctx: ctx, client: client, partition: partition, now: now}
		h := m.holdings()
		if replayed {
			h.cursors, h.backlogBytes = append(h.cursors, cursor{backlog: h.entries}), h.bytes
		}
		total = total.Add(cut.loss(h))
		return m.err
	})
	if err != nil {
		return Loss{Err: err}
	}
	return total
}

// meter reads one partition, and keeps the first failure.
type meter struct {
	ctx       context.Context
	client    adminapi.Client
	partition resource.ID
	now       time.Time
	err       error
}

func measured[T any](m *meter, endpoint string) T {
	reply, err := adminapi.Get[T](m.ctx, m.client, topicPath(m.partition)+"/"+endpoint, nil)
	m.err = cmp.Or(m.err, err)
	return reply
}

func (m *meter) holdings() holdings {
	log, err := readInternalStats(m.ctx, m.client, m.partition)
	if m.err = err; err != nil || *log.Entries == 0 && log.Compacted.Entries <= 0 {
		return holdings{olderThan: func(int64) int64 { return 0 }}
	}
	stats, err := readStats(m.ctx, m.client, m.partition)
	m.err = err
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
	for _, name := range stats.subscribers("") {
		s := stats.Subscriptions[name]
		idleFor := func() int64 { return m.idleFor(stored[name], max(s.LastFlow, s.LastAcked, s.LastConsumed)) }
		h.cursors = append(h.cursors, cursor{passed: passed[name], backlog: s.Backlog, durable: s.Durable, connected: len(s.Consumers) > 0, idleFor: idleFor})
	}
	for _, replicator := range stats.Replication {
		h.cursors = append(h.cursors, cursor{passed: max(h.entries-replicator.Backlog, 0), backlog: replicator.Backlog, durable: true, connected: replicator.Connected})
	}
	return h
}

// olderThan has the broker search for the first entry that is younger.
func (m *meter) olderThan(log internalStats, seconds int64) int64 {
	if seconds <= 0 || *log.Entries == 0 {
		return *log.Entries
	}
	first := measured[struct {
		Ledger *int64 `json:"ledgerId"`
		Entry  int64  `json:"entryId"`
	}](m, "messageid/"+strconv.FormatInt(max(m.now.Unix()-seconds, 0)*1000, 10))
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
		}](m, "internal-info")
		var err error
		if since, err = time.Parse(time.RFC3339, info.Cursors[cursorName].Created); err != nil {
			return math.MaxInt64
		}
	}
	return int64(m.now.Sub(since) / time.Second)
}
