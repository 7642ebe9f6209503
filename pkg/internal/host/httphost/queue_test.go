package httphost

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// burst sends hints in order, at one instant, to a queue with a timeout of 100 s. It returns their results and when each run started.
func burst(t *testing.T, runTime time.Duration, stopping chan struct{}, hints ...trigger.Hint) (results []error, starts []time.Duration) {
	begin := time.Now()
	queue := newSourceQueue(func(_ context.Context, h trigger.Hint) error {
		starts = append(starts, time.Since(begin))
		time.Sleep(runTime)
		return errors.New(h.Delivery)
	}, 50*time.Second, stopping)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
	defer cancel()
	results = make([]error, len(hints))
	var calls sync.WaitGroup
	for i, h := range hints {
		calls.Go(func() { results[i] = queue.run(ctx, h) })
		synctest.Wait()
	}
	calls.Wait()
	return results, starts
}

func TestRunsTakeTurnsAndWaitingDuplicatesShareOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		push := func(delivery string, from *resource.ID) trigger.Hint {
			return trigger.Hint{Trigger: trigger.Push, Delivery: delivery, From: from}
		}
		results, starts := burst(t, time.Second, nil,
			push("1", nil), push("2", nil), push("3", &resource.ID{Kind: resource.Topic}), push("4", nil),
			push("5", &resource.ID{Kind: resource.Topic}), trigger.Hint{Trigger: trigger.Sweep, Delivery: "6"})
		if got := errors.Join(results...).Error(); got != "1\n2\n3\n2\n3\n6" {
			t.Errorf("the hints got the results of the runs %q", got)
		}
		if !slices.Equal(starts, []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second}) {
			t.Errorf("the runs began at %v", starts)
		}
	})
}

func TestAWaitEndsWhenTimeIsShortOrTheHostStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan struct{})
		close(stopped)
		for want, stopping := range map[error]chan struct{}{trigger.ErrBusy: nil, errStopping: stopped} {
			results, starts := burst(t, time.Minute, stopping, trigger.Hint{}, trigger.Hint{}, trigger.Hint{})
			if len(starts) != 1 || !errors.Is(results[1], want) || !errors.Is(results[2], want) {
				t.Errorf("%d runs gave %v, want one run and then %v", len(starts), results, want)
			}
		}
	})
}
