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

// bench runs a queue of the sources "a" and "b" on synctest's clock, and notes each run of "a".
type bench struct {
	*queue
	t       *testing.T
	stop    func()
	started time.Time

	mu   sync.Mutex
	runs []string
}

func onBench(t *testing.T, handle trigger.Handler, script func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		metrics, err := registerMetrics(prometheus.NewRegistry())
		if err != nil {
			t.Fatal(err)
		}
		b := &bench{t: t, started: time.Now()}
		b.queue = newQueue([]config.Source{{Name: "a"}, {Name: "b"}}, func(ctx context.Context, h trigger.Hint) error {
			if h.Source == "a" {
				b.mu.Lock()
				b.runs = append(b.runs, fmt.Sprint(time.Since(b.started), " ", h.Trigger, h.Delivery))
				b.mu.Unlock()
			}
			return handle(ctx, h)
		}, slog.New(slog.DiscardHandler), metrics)

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { b.run(ctx) })
		b.stop = func() { cancel(); running.Wait() }
		defer b.stop()
		script(b)
	})
}

func (b *bench) sendAt(at time.Duration, cause, delivery string) {
	time.Sleep(at - time.Since(b.started))
	if err := b.Send(b.t.Context(), trigger.Hint{Source: "a", Trigger: cause, Delivery: delivery}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) expect(want ...string) {
	b.t.Helper()
	time.Sleep(time.Hour)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.runs, want) {
		b.t.Errorf("runs were %q, want %q", b.runs, want)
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
	onBench(t, succeed, func(b *bench) {
		for i := range 20 {
			b.sendAt(time.Second+time.Duration(i)*time.Millisecond, trigger.Push, fmt.Sprint(i))
		}
		b.expect("50ms sweep", "1.05s push19")
	})
}

func TestHintsDuringARunMakeOneFollowUp(t *testing.T) {
	slow := func(context.Context, trigger.Hint) error { time.Sleep(10 * time.Second); return nil }
	onBench(t, slow, func(b *bench) {
		b.sendAt(time.Second, trigger.Push, "1")
		b.sendAt(5*time.Second, trigger.Push, "2")
		b.expect("50ms sweep", "10.1s push2")
	})
}

func TestASweepWinsInEitherOrder(t *testing.T) {
	onBench(t, succeed, func(b *bench) {
		b.sendAt(time.Second, trigger.Push, "1")
		b.sendAt(time.Second, trigger.Sweep, "")
		b.sendAt(2*time.Second, trigger.Sweep, "")
		b.sendAt(2*time.Second, trigger.Push, "2")
		b.expect("50ms sweep", "1.05s sweep1", "2.05s sweep2")
	})
}

func TestAPassingFailureIsRetriedWithBackoff(t *testing.T) {
	onBench(t, failing(append(slices.Repeat([]error{errBusy}, 8), nil, errBusy)...), func(b *bench) {
		b.sendAt(10*time.Minute, trigger.Push, "")
		b.expect("50ms sweep", "1.05s sweep", "3.05s sweep", "7.05s sweep", "15.05s sweep", "31.05s sweep",
			"1m3.05s sweep", "2m3.05s sweep", "3m3.05s sweep", "10m0.05s push", "10m1.05s push")
	})
}

func TestAPushCutsTheDelayShortAndKeepsTheFailedSweep(t *testing.T) {
	onBench(t, failing(errBusy), func(b *bench) {
		b.sendAt(200*time.Millisecond, trigger.Push, "1")
		b.expect("50ms sweep", "250ms sweep1")
	})
}

func TestALastingFailureWaitsForTheNextHint(t *testing.T) {
	onBench(t, failing(retry.Permanent(errors.New("broken commit"))), func(b *bench) {
		b.sendAt(time.Minute, trigger.Push, "1")
		b.expect("50ms sweep", "1m0.05s push1")
	})
}

func TestAPanicIsRetried(t *testing.T) {
	next := failing(errBusy)
	onBench(t, func(ctx context.Context, h trigger.Hint) error {
		if err := next(ctx, h); err != nil {
			panic(err)
		}
		return nil
	}, func(b *bench) { b.expect("50ms sweep", "1.05s sweep") })
}

func TestAStuckSourceHoldsUpNoOtherAndIsAwaitedAtTheEnd(t *testing.T) {
	cleanedUp := false
	onBench(t, func(ctx context.Context, h trigger.Hint) error {
		if h.Source == "b" {
			<-ctx.Done()
			time.Sleep(time.Minute)
			cleanedUp = true
		}
		return ctx.Err()
	}, func(b *bench) {
		b.sendAt(time.Second, trigger.Push, "1")
		b.expect("50ms sweep", "1.05s push1")
		b.stop()
		if !cleanedUp {
			b.t.Error("the queue stopped before its handler returned")
		}
		if err := b.Send(b.t.Context(), trigger.Hint{Source: "a", Trigger: trigger.Push}); !errors.Is(err, errStopping) {
			b.t.Errorf("a hint after the end gives %v", err)
		}
	})
}
