package observe

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func TestThirteenSweepsRecountEveryTopic(t *testing.T) {
	for count, size := range map[int]int{0: 0, 10: 10, 25: 24, 1000: 77} {
		var topics []resource.ID
		for i := range count {
			topics = append(topics, resource.ID{Kind: resource.Topic, Name: fmt.Sprint(i)})
		}
		for _, interval := range []time.Duration{5 * time.Minute, 15 * time.Minute, time.Hour, 24 * time.Hour} {
			seen := map[resource.ID]bool{}
			for sweep := range 13 {
				share := shareToRecount(topics, time.Unix(1_800_000_123, 0).Add(time.Duration(sweep)*interval))
				if len(share) != size {
					t.Fatalf("a share of %d topics has %d, want %d", count, len(share), size)
				}
				maps.Copy(seen, share)
			}
			if len(seen) != count {
				t.Errorf("sweeps every %s recounted %d of %d topics", interval, len(seen), count)
			}
		}
	}
}
