package review

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// slowForge takes a fixed time to set a status.
type slowForge struct {
	forge.Client
	delay time.Duration
}

func (f slowForge) SetStatus(context.Context, string, forge.Status) error {
	time.Sleep(f.delay)
	return nil
}

func TestApplyWaitsUpToTwoSecondsForItsStatuses(t *testing.T) {
	for delay, want := range map[time.Duration]time.Duration{time.Second: time.Second, 5 * time.Second: 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := New(&reconcile.App{Log: slog.New(slog.DiscardHandler)}, config.Source{Git: &config.Git{}}, nil, slowForge{delay: delay})
			r.statuses.post("abc", forge.Status{})
			began := time.Now()
			// This hint is refused at once, so the run needs no cluster.
			_ = r.Apply(t.Context(), reconcile.Job{}, trigger.Hint{Trigger: trigger.PullRequest}, nil)
			if waited := time.Since(began); waited != want {
				t.Errorf("with a forge that takes %s, Apply waited %s, want %s", delay, waited, want)
			}
			r.Flush(t.Context())
		})
	}
}
