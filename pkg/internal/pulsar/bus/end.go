package bus

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

// End is the position of a topic's last entry. A topic that has the same end as before has had no message since. The zero End is unknown.
type End struct {
	position string
	// isTrimmed means that the broker has deleted the entry after compacting it.
	isTrimmed bool
}

// EndAt returns the end of a topic whose last message is id.
func EndAt(id pulsar.MessageID) End { return endAt(id.LedgerID(), id.EntryID()) }

func endAt(ledger, entry int64) End { return End{position: fmt.Sprint(ledger, ":", entry)} }

// Is reports whether both ends are known, and the same.
func (e End) Is(other End) bool { return e.position != "" && e.position == other.position }

// End asks the admin API where a topic ends. That takes one round trip where a reader takes five, and it never creates the topic.
// It only saves time, so it waits for no outage, and any failure makes the end unknown. before is the topic's last known end, if any.
func (b *Bus) End(ctx context.Context, topic string, before End) End {
	ctx, path := failover.Without(ctx), "/admin/v2/"+pathOf(topic)
	if !before.isTrimmed {
		last, err := adminapi.Get[struct {
			Ledger *int64 `json:"ledgerId"`
			Entry  int64  `json:"entryId"`
		}](ctx, b.admin, path+"/lastMessageId", nil)
		if err != nil || last.Ledger == nil {
			return End{}
		}
		if *last.Ledger >= 0 {
			return endAt(*last.Ledger, last.Entry)
		}
	}
	// Only the statistics still have the position of a trimmed entry. They cost the broker more.
	stats, err := adminapi.Get[struct {
		Last string `json:"lastConfirmedEntry"`
	}](ctx, b.admin, path+"/internalStats", nil)
	if err != nil || stats.Last == "" {
		return End{}
	}
	return End{position: stats.Last, isTrimmed: !before.isTrimmed || stats.Last == before.position}
}
