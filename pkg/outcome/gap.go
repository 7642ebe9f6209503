package outcome

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// These properties of a Pulsar message number the events on a topic. They are not part of the
// CloudEvent, because an event that is sent again keeps its content and gets a new number.
const (
	// StreamProperty names a series of numbers. A new series begins when pulsync's ledger is lost.
	StreamProperty = "pulsync-stream"
	// SequenceProperty is a decimal number. It can repeat or go back, but it never skips one within a stream.
	SequenceProperty = "pulsync-sequence"
)

// GapError says that the broker evicted or expired events before the subscription had read them.
type GapError struct {
	// Missed counts the messages that were lost. Some of them may have been repeats.
	Missed uint64
	// Before is when the first message after the gap was published.
	Before time.Time
}

func (e *GapError) Error() string {
	return fmt.Sprintf("the broker dropped %d unread events that were published before %s; `pulsync events --from-start` prints those that it still retains",
		e.Missed, e.Before.UTC().Format(time.RFC3339))
}

// position is a message's place in the numbering. It is zero for a message that has no number.
type position struct {
	Stream   string `json:"stream"`
	Sequence uint64 `json:"sequence"`
}

func positionOf(message pulsar.Message) position {
	properties := message.Properties()
	sequence, err := strconv.ParseUint(properties[SequenceProperty], 10, 64)
	if err != nil || properties[StreamProperty] == "" {
		return position{}
	}
	return position{properties[StreamProperty], sequence}
}

// missedBefore counts the numbers between p and next.
func (p position) missedBefore(next position) uint64 {
	if next.Stream != p.Stream || next.Sequence <= p.Sequence {
		return 0
	}
	return next.Sequence - p.Sequence - 1
}

// isBefore reports whether next is further on than p. A repeated message is not, and neither is one without a number.
func (p position) isBefore(next position) bool {
	return next.Stream != "" && (next.Stream != p.Stream || next.Sequence > p.Sequence)
}
