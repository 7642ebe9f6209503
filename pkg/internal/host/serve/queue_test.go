package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// fixture runs a queue of the sources "a" and "b" on synctest's clock, and records each run of "a".
type fixture struct {
	*Queue
	t       *testing.T
	stop    func()
	started time.Time

	mu   sync.Mutex
	runs []string
}

func withQueue(t *testing.T, handle trigger.Handler, script func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, started: time.Now()}
		f.Queue = NewQueue([]config.Source{{Name: "a"}, {Name: "b"}}, prometheus.NewRegistry())
		recording := func(ctx context.Context, h trigger.Hint) error {
			if h.Source == "a" {
				f.mu.Lock()
				f.runs = append(f.runs, fmt.Sprint(time.Since(f.started), " ", h.Trigger, h.Delivery))
				f.mu.Unlock()
			}
			return handle(ctx, h)
		}

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { f.run(ctx, recording, slog.New(slog.DiscardHandler)) })
		f.stop = func() { cancel(); running.Wait() }
		defer f.stop()
		script(f)
	})
}

func (f *fixture) sendAt(at time.Duration, cause, delivery string) {
	time.Sleep(at - time.Since(f.started))
	if err := f.Send(f.t.Context(), trigger.Hint{Source: "a", Trigger: cause, Delivery: delivery}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) expect(want ...string) {
	f.t.Helper()
	time.Sleep(time.Hour)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.runs, want) {
		f.t.Errorf("runs were %q, want %q", f.runs, want)
	}
}

func succeed(context.Context, trigger.Hint) error { return nil }

// failing gives source "a" these results, and then success.
func failing(results ...error) trigger.Handler {
	return func(_ context.Context, h trigger.Hint) (err error) {
		if h.Source == "a" && len(results) > 0 {
			err, results = results[0], results[1:]
		}
		return err
	}
}

var errBusy = errors.New("busy")

func TestABurstIsOneRun(t *testing.T) {
	withQueue(t, succeed, func(f *fixture) {
		for i := range 20 {
			f.sendAt(time.Second+time.Duration(i)*time.Millisecond, trigger.Push, fmt.Sprint(i))
		}
		f.expect("50ms sweep", "1.05s push19")
	})
}

func TestHintsDuringARunMakeOneFollowUp(t *testing.T) {
	slow := func(context.Context, trigger.Hint) error { time.Sleep(10 * time.Second); return nil }
	withQueue(t, slow, func(f *fixture) {
		f.sendAt(time.Second, trigger.Push, "1")
		f.sendAt(5*time.Second, trigger.Push, "2")
		f.expect("50ms sweep", "10.1s push2")
	})
}

func TestASweepWinsInEitherOrder(t *testing.T) {
	withQueue(t, succeed, func(f *fixture) {
		f.sendAt(time.Second, trigger.Push, "1")
		f.sendAt(time.Second, trigger.Sweep, "")
		f.sendAt(2*time.Second, trigger.Sweep, "")
		f.sendAt(2*time.Second, trigger.Push, "2")
		f.expect("50ms sweep", "1.05s sweep1", "2.05s sweep2")
	})
}

func TestATransientFailureIsRetriedWithBackoff(t *testing.T) {
	withQueue(t, failing(append(slices.Repeat([]error{errBusy}, 8), nil, errBusy)...), func(f *fixture) {
		f.sendAt(10*time.Minute, trigger.Push, "")
		f.expect("50ms sweep", "1.05s sweep", "3.05s sweep", "7.05s sweep", "15.05s sweep", "31.05s sweep",
			"1m3.05s sweep", "2m3.05s sweep", "3m3.05s sweep", "10m0.05s push", "10m1.05s push")
	})
}

func TestAPushCutsTheDelayShortAndKeepsTheFailedSweep(t *testing.T) {
	withQueue(t, failing(errBusy), func(f *fixture) {
		f.sendAt(200*time.Millisecond, trigger.Push, "1")
		f.expect("50ms sweep", "250ms sweep1")
	})
}

func TestAPermanentFailureWaitsForTheNextHint(t *testing.T) {
	withQueue(t, failing(retry.Permanent(errors.New("broken commit"))), func(f *fixture) {
		f.sendAt(time.Minute, trigger.Push, "1")
		f.expect("50ms sweep", "1m0.05s push1")
	})
}

func TestAPanicIsRetried(t *testing.T) {
	next := failing(errBusy)
	withQueue(t, func(ctx context.Context, h trigger.Hint) error {
		if err := next(ctx, h); err != nil {
			panic(err)
		}
		return nil
	}, func(f *fixture) { f.expect("50ms sweep", "1.05s sweep") })
}

func TestAStuckSourceHoldsUpNoOtherAndIsAwaitedAtTheEnd(t *testing.T) {
	cleanedUp := false
	withQueue(t, func(ctx context.Context, h trigger.Hint) error {
		if h.Source == "b" {
			<-ctx.Done()
			time.Sleep(time.Minute)
			cleanedUp = true
		}
		return ctx.Err()
	}, func(f *fixture) {
		f.sendAt(time.Second, trigger.Push, "1")
		f.expect("50ms sweep", "1.05s push1")
		f.stop()
		if !cleanedUp {
			f.t.Error("the queue stopped before its handler returned")
		}
		if err := f.Send(f.t.Context(), trigger.Hint{Source: "a", Trigger: trigger.Push}); !errors.Is(err, errStopping) {
			f.t.Errorf("a hint after the end gives %v", err)
		}
	})
}
