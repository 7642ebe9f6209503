// Package allocation lets a test put a cap on memory.
package allocation

import (
	"runtime"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
)

// AtMost fails the test if the process allocates more than bytes during work. That total is an upper bound of the memory
// in use at any moment, and does not depend on when the garbage collector runs.
func AtMost(t testing.TB, bytes uint64, work func()) {
	t.Helper()
	// Setenv panics in a parallel test. Any other test runs alone, so no other test's allocations are counted.
	t.Setenv("PULSYNC_TEST_COUNTING_ALLOCATIONS", "1")
	if testbed.Race() {
		// Under the race detector a sync.Pool drops buffers at random, so libraries allocate more.
		bytes *= 2
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > bytes {
		t.Errorf("allocated %d KiB, want at most %d", allocated>>10, bytes>>10)
	}
}

// Endless is a reader that never ends and allocates nothing.
type Endless struct{}

func (Endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
