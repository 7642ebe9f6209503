package policy

import (
	"math"
	"time"
)

// checkInterval is the longest of the broker's default intervals between two checks of a limit, in seconds.
// Messages that nobody reads keep ageing until the next check, so an age limit is treated as that much lower.
const checkInterval = int64(5 * time.Minute / time.Second)

// Loss is what a Tightening makes the broker drop from a topic, at once or at its next check.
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

// partitionContents describes what one partition stores, and which cursors still need it.
type partitionContents struct {
	entries, bytes, backlogBytes int64
	// compacted counts the entries in the compacted ledger.
	compacted   int64
	hasProducer bool
	cursors     []cursor
	// olderThan counts the entries that are older than the given age.
	olderThan func(seconds int64) int64
}

// cursor is the position of a subscription or a replicator.
type cursor struct {
	// acknowledged counts the entries before the first unacknowledged one.
	acknowledged, backlog int64
	// durable means that the broker keeps entries for it.
	durable   bool
	connected bool
	// idleFor returns an upper bound of the seconds that a subscription has had no consumer. It is nil for a replicator.
	idleFor func() int64
}

// loss applies the lowered limits to a partition. Different limits drop mostly the same entries, so it returns the largest loss, not the sum.
func (t Tightening) loss(part partitionContents) Loss {
	var loss Loss
	drop := func(entries int64, unread bool) {
		if entries > 0 {
			loss.Messages, loss.Unread = max(loss.Messages, entries), loss.Unread || unread
		}
	}
	// entriesIn rounds up, so that a single byte over a limit counts.
	entriesIn := func(bytes int64) int64 {
		if bytes <= 0 || part.bytes == 0 {
			return 0
		}
		return int64(math.Ceil(float64(bytes) / float64(part.bytes) * float64(part.entries)))
	}
	retained, backlog, inUse := part.entries, int64(0), part.hasProducer
	for _, cur := range part.cursors {
		if backlog, inUse = max(backlog, cur.backlog), inUse || cur.connected; cur.durable {
			retained = min(retained, cur.acknowledged)
		}
		if age, lowered := t.limit(unreadAge); lowered && cur.backlog > 0 {
			if !cur.connected {
				age -= checkInterval
			}
			drop(min(cur.backlog, part.olderThan(age)-cur.acknowledged), true)
		}
		if age, lowered := t.limit(idleSubscriptionAge); lowered && cur.backlog > 0 && !cur.connected && cur.idleFor != nil && cur.idleFor() >= age-checkInterval {
			drop(cur.backlog, true)
		}
	}
	if age, lowered := t.limit(retainedAge); lowered && retained > 0 {
		drop(min(retained, part.olderThan(age-checkInterval)), false)
	}
	if size, lowered := t.limit(retainedBytes); lowered {
		drop(min(retained, entriesIn(part.bytes-size)), false)
	}
	if size, lowered := t.limit(unreadBytes); lowered {
		drop(min(backlog, entriesIn(part.backlogBytes-size)), true)
	}
	for which, applies := range map[limitType]bool{idleTopicAge: len(part.cursors) == 0, caughtUpTopicAge: backlog == 0} {
		if age, lowered := t.limit(which); lowered && applies && !inUse && part.olderThan(age-checkInterval) == part.entries {
			drop(max(part.entries, part.compacted), false)
		}
	}
	if part.entries > 0 {
		loss.Bytes = int64(float64(part.bytes) * min(float64(loss.Messages)/float64(part.entries), 1))
	}
	return loss
}
