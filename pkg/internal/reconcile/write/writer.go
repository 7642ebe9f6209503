// Package write sends a plan's admin writes, reads them back, and notes in each resource's result how they ended.
package write

import (
	"context"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
)

// Writer writes for one run.
type Writer struct {
	// Client must refuse to write once the run has lost the lock.
	Client adminapi.Client
	// Bulk is nil if writes must be read back singly.
	Bulk *bulk.Reader
	// Records checks a read-back that says "unset" against the topic's stored policies. It may be nil.
	Records *bulk.Reader
	// Staleness is how long a reply that contradicts a write may last.
	Staleness adminapi.Staleness
	// Workers gives the number of resources to write at once.
	Workers func() int
	// ErasesQuickWrites reports whether a write of a topic's policy can erase the one before it on this broker. It may cost a request.
	ErasesQuickWrites func(context.Context) bool

	// LimitChangedAt is when this run, or an earlier one, last sent steps of which plan.Steps.ChangesLimit is true.
	LimitChangedAt time.Time

	// writtenAt is when this run last finished some writes.
	writtenAt time.Time
	before    *beforePhase
	// locks has a recordLock for each policy.Kind.WriteLockKey.
	locks sync.Map
	// writtenKinds has each resource.Kind of which a broker has accepted a write.
	writtenKinds sync.Map
}

// recordLock is held while one of the broker's records is written.
type recordLock struct {
	sync.Mutex
	writtenAt time.Time
}

// Write carries out one resource's steps, and reads them back singly.
func (w *Writer) Write(ctx context.Context, r *result.Resource) {
	if !r.Writes() {
		return
	}
	stored, _ := w.locks.LoadOrStore(r.Kind().WriteLockKey(r.ID), new(recordLock))
	lock := stored.(*recordLock)
	lock.Lock()
	defer lock.Unlock()
	if r.Kind().OverwritesFromCache {
		if w.Staleness.Outlast(ctx, lock.writtenAt) != nil {
			r.MarkNotReached()
			return
		}
		defer func() { lock.writtenAt = time.Now() }()
	}
	w.start(ctx, r).finish(ctx, nil)
}
