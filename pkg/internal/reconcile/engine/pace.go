package engine

import (
	"context"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// How long to wait for a write to show. An older broker can take many seconds over a namespace's first.
const (
	usualLag   = 2 * time.Second
	longestLag = 20 * time.Second
)

// erasesQuickWrites reports whether the broker is older than 4.0.7. Such a one builds each write of a topic's
// policies on a cache that lags, so a write can erase the one before it, even after that has been read back.
// A version that cannot be read counts as old, which costs only time.
func (r *run) erasesQuickWrites(ctx context.Context) bool {
	if r.isRecent.Load() {
		return false
	}
	if isOld, err := adminapi.IsOldBroker(ctx, r.look); isOld || err != nil {
		return true
	}
	r.isRecent.Store(true)
	return false
}

// awaitVisible gives an older broker's cache time to take in the last write, which the next would otherwise erase.
// It always pauses first: such a broker shows a write at once, and may then go back to an earlier one for a moment.
func (w *writer) awaitVisible(ctx context.Context, edits []policy.Edit) {
	lag := usualLag
	if len(edits) > 0 && !w.hasWaited && w.isOld(ctx) {
		lag = longestLag
	}
	for _, edit := range edits {
		p := w.Kind().Policy(edit.Key)
		shows := func() bool {
			holds := w.Kind().Read(ctx, w.fresh(), []*policy.Policy{p}).Get(edit.Key)
			return holds.Err != nil || p.Satisfied(edit.After, holds)
		}
		for pause, waited := cachePause, time.Duration(0); retry.Sleep(ctx, pause) == nil && !shows(); pause = min(2*pause, time.Second) {
			if waited += pause; waited >= lag {
				// It may be one that this broker drops, so the long wait is not repeated.
				w.hasWaited = true
				return
			}
		}
	}
}
