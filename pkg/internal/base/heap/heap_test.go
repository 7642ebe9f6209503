package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestOnlyALargeHeapMayGrowByLess(t *testing.T) {
	for mib, want := range map[uint64]int{0: 100, 32: 100, 64: 50, 128: 25, 4096: 25} {
		if got := percentFor(mib << 20); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", mib, got, want)
		}
	}
}

func TestTheTargetFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	LimitGrowth()
	await := func(percent uint64) {
		must.Eventually(t, "the collector's target", func() bool {
			runtime.GC()
			target := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(target)
			return target[0].Value.Uint64() == percent
		})
	}
	large := make([]byte, 8*slack)
	await(minPercent)
	runtime.KeepAlive(large)
	await(100)
}
