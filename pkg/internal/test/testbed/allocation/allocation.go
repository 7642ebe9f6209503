// Package allocation lets a test put a cap on memory.
package allocation

import (
	"runtime"
	"testing"
)

// AtMost counts all that the process allocates during work, which is more than is ever held. The test must not be parallel.
func AtMost(t testing.TB, bytes uint64, work func()) {
	t.Helper()
	bytes *= leeway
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
