package policy

import (
	"math"
	"time"
)

// nextCheck is the longest of the broker's default intervals between two checks of a limit, in seconds.
// What nobody reads goes on ageing until then, so it counts as over a limit that much sooner.
const nextCheck = int64(5 * time.Minute / time.Second)

// Loss is what a cut makes the broker drop from a topic, at once or at its next check.
type Loss struct {
	// Messages counts stored entries, each of which may be a batch. Both figures are estimates.
	Messages, Bytes int64
	// Unread means that a subscription or another cluster still waits for some of them.
	Unread bool
	// Err means that the topic could not be measured.
	Err error
}

// Add sums the losses of two partitions or topics.
func (l Loss) Add(other Loss) Loss {
	return Loss{Messages: l.Messages + other.Messages, Bytes: l.Bytes + other.Bytes, Unread: l.Unread || other.Unread}
}

// holdings are what one partition stores, and who waits for it.
type holdings struct {
	entries, bytes, backlogBytes int64
	// compacted counts the entries that compaction keeps apart from the others.
	compacted   int64
	hasProducer bool
	cursors     []cursor
	// olderThan counts the entries that were published more than so many seconds ago.
	olderThan func(seconds int64) int64
}

// cursor is the position of a subscription or a replicator.
type cursor struct {
	// passed counts the oldest entries, up to the first that it has not acknowledged.
	passed, backlog int64
	// durable means that the broker keeps entries for it.
	durable   bool
	connected bool
	// idleFor gives the longest that a subscription can have been without a consumer, in seconds. It is nil for a replicator.
	idleFor func() int64
}

// loss applies the lowered limits to a partition. Several limits drop much the same entries, so the largest loss stands for all.
func (c Tightening) loss(h holdings) Loss {
	var loss Loss
	drop := func(entries int64, unread bool) {
		if entries > 0 {
			loss.Messages, loss.Unread = max(loss.Messages, entries), loss.Unread || unread
		}
	}
	// entriesIn rounds up, so that a single byte over a limit counts.
	entriesIn := func(bytes int64) int64 {
		if bytes <= 0 || h.bytes == 0 {
			return 0
		}
		return int64(math.Ceil(float64(bytes) / float64(h.bytes) * float64(h.entries)))
	}
	retained, backlog, inUse := h.entries, int64(0), h.hasProducer
	for _, cur := range h.cursors {
		if backlog, inUse = max(backlog, cur.backlog), inUse || cur.connected; cur.durable {
			retained = min(retained, cur.passed)
		}
		if age, lowered := c.limit(unreadAge); lowered && cur.backlog > 0 {
			if !cur.connected {
				age -= nextCheck
			}
			drop(min(cur.backlog, h.olderThan(age)-cur.passed), true)
		}
		if age, lowered := c.limit(idleSubscriptionAge); lowered && cur.backlog > 0 && !cur.connected && cur.idleFor != nil && cur.idleFor() >= age-nextCheck {
			drop(cur.backlog, true)
		}
	}
	if age, lowered := c.limit(retainedAge); lowered && retained > 0 {
		drop(min(retained, h.olderThan(age-nextCheck)), false)
	}
	if size, lowered := c.limit(retainedBytes); lowered {
		drop(min(retained, entriesIn(h.bytes-size)), false)
	}
	if size, lowered := c.limit(unreadBytes); lowered {
		drop(min(backlog, entriesIn(h.backlogBytes-size)), true)
	}
	for b, applies := range map[bound]bool{idleTopicAge: len(h.cursors) == 0, caughtUpTopicAge: backlog == 0} {
		if age, lowered := c.limit(b); lowered && applies && !inUse && h.olderThan(age-nextCheck) == h.entries {
			drop(max(h.entries, h.compacted), false)
		}
	}
	if h.entries > 0 {
		loss.Bytes = int64(float64(h.bytes) * min(float64(loss.Messages)/float64(h.entries), 1))
	}
	return loss
}
