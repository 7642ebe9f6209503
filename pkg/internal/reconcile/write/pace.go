package write

import (
	"context"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// These bound the wait for a write to become visible. An older broker can take many seconds over the first write in a namespace.
const (
	usualLag   = 2 * time.Second
	longestLag = 20 * time.Second
)

// awaitLastWrite gives an older broker's cache time to take in the last write, which the next one would otherwise erase.
// It always pauses first, because such a broker shows a write at once and may then show the earlier value again for a moment.
func (w *resourceWriter) awaitLastWrite(ctx context.Context) {
	lag := usualLag
	if len(w.lastWrite) > 0 && !w.hasTimedOut && w.erasesQuickWrites(ctx) {
		lag = longestLag
	}
	for _, edit := range w.lastWrite {
		p := w.Kind().Policy(edit.Key)
		isVisible := func() bool {
			value := w.Kind().Read(ctx, w.uncached(), []*policy.Policy{p}).Get(edit.Key)
			return value.Err != nil || p.Satisfied(edit.After, value)
		}
		for pause, waited := cachePause, time.Duration(0); retry.Sleep(ctx, pause) == nil && !isVisible(); pause = min(2*pause, time.Second) {
			if waited += pause; waited >= lag {
				// This broker may drop the policy, so the long wait is not repeated.
				w.hasTimedOut = true
				return
			}
		}
	}
}
