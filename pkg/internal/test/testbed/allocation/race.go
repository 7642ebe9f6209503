//go:build race

package allocation

// Under the race detector a sync.Pool drops buffers at random, so libraries allocate more.
const leeway = 2
