package proxy

import (
	"sync"
	"sync/atomic"
	"time"
)

// recorder is what both proxies share: a log of what passed through, and a latency.
type recorder[List ~[]Entry, Entry any] struct {
	latency atomic.Int64

	logMu sync.Mutex
	log   List
}

// Take returns the log and clears it. An entry is logged before the client can see its outcome.
func (r *recorder[List, Entry]) Take() List {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	taken := r.log
	r.log = nil
	return taken
}

// SetLatency adds to every later round trip, as a distant broker would.
func (r *recorder[List, Entry]) SetLatency(latency time.Duration) { r.latency.Store(int64(latency)) }

func (r *recorder[List, Entry]) record(entry Entry) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	r.log = append(r.log, entry)
}

// where returns the entries that keep accepts, or nil.
func where[List ~[]Entry, Entry any](list List, keep func(Entry) bool) (kept List) {
	for _, entry := range list {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}
