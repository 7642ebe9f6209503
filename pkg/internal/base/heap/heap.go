// Package heap makes the garbage collector work harder as the heap grows. By default Go lets a heap double between two collections,
// which wastes little for a small source, and over 100 MiB for a large one.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// slack is how much garbage may gather, unless that is less than minPercent of the live heap.
	slack      = 32 << 20
	minPercent = 25
)

// LimitGrowth sets the collector's target anew after each collection, for the rest of the process. It does nothing if GOGC is set.
func LimitGrowth() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	// The next collection frees this object, and so calls adjust again.
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}

func percentFor(live uint64) int { return max(int(100*slack/max(live, slack)), minPercent) }
