package observe

import (
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

const (
	// recountShares is how many shares the topics are divided into. It is a prime, so that
	// sweeps whose interval is a multiple of recountTurn still come to every share.
	recountShares = 13
	// recountTurn is how long one share is recounted before the next. It is the default interval of sweeps.
	recountTurn = 5 * time.Minute
	// recountAtLeast is the smallest number of topics that a run recounts.
	recountAtLeast = 24
)

// shareToRecount picks the topics whose partition metadata a run reads although a bulk read lists their partitions.
// The clock chooses them, so that a process that has just started needs no memory of earlier runs.
func shareToRecount(topics []resource.ID, now time.Time) map[resource.ID]bool {
	slices.SortFunc(topics, resource.ID.Compare)
	size := (len(topics) + recountShares - 1) / recountShares
	first := size * int(now.Unix()/int64(recountTurn.Seconds())%recountShares)
	share := map[resource.ID]bool{}
	for i := range min(max(size, recountAtLeast), len(topics)) {
		share[topics[(first+i)%len(topics)]] = true
	}
	return share
}
