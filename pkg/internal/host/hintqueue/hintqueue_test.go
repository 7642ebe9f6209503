package hintqueue_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/host/hintqueue"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// The first attempt runs from 1 s to 11 s and fails, with a retry after a minute. A second hint arrives at hintAt.
func TestWhatANewHintDoesToARetry(t *testing.T) {
	for name, c := range map[string]struct {
		onHint hintqueue.OnHint
		hintAt time.Duration
		want   string
	}{
		"it ends the delay":                     {hintqueue.RetryNow, 20 * time.Second, "21s after 1 failures"},
		"it ends the delay before that starts":  {hintqueue.RetryNow, 5 * time.Second, "12s after 1 failures"},
		"it never postpones the retry":          {hintqueue.RetryNow, 70500 * time.Millisecond, "1m11s after 1 failures"},
		"it resets the failures":                {hintqueue.StartOver, 20 * time.Second, "21s after 0 failures"},
		"it resets them during the attempt too": {hintqueue.StartOver, 5 * time.Second, "12s after 0 failures"},
		"it joins the retry":                    {hintqueue.KeepWaiting, 20 * time.Second, "1m11s after 1 failures"},
		"it joins the retry before that waits":  {hintqueue.KeepWaiting, 5 * time.Second, "1m11s after 1 failures"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				queue, start := hintqueue.New(hintqueue.Options{Debounce: time.Second, OnHint: c.onHint}), time.Now()
				queue.Add(trigger.Hint{Source: "a", Trigger: trigger.Sweep, Delivery: "1"})
				time.AfterFunc(c.hintAt, func() { queue.Add(trigger.Hint{Source: "a", Trigger: trigger.Push, Delivery: "2"}) })
				var got []string
				queue.Consume(ctx, func(item hintqueue.Item) {
					got = append(got, fmt.Sprintf("%s %s at %s after %d failures", item.Hint.Trigger, item.Hint.Delivery, time.Since(start), item.Failures))
					if len(got) == 1 {
						time.Sleep(10 * time.Second)
						queue.Retry(item, time.Minute)
					}
				})
				if diff := cmp.Diff([]string{"sweep 1 at 1s after 0 failures", "sweep 2 at " + c.want}, got); diff != "" {
					t.Errorf("attempts (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestAFullQueueTakesOnlyKeysThatAlreadyWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		queue := hintqueue.New(hintqueue.Options{MaxKeys: 1})
		one, two := trigger.Hint{Source: "a", PullRequest: 1}, trigger.Hint{Source: "a", PullRequest: 2}
		got := []bool{queue.Add(one), queue.Add(two), queue.Add(one)}
		queue.Consume(ctx, func(item hintqueue.Item) {
			got = append(got, queue.Add(two), queue.Retry(item, time.Second))
			cancel()
		})
		if diff := cmp.Diff([]bool{true, false, true, true, false}, got); diff != "" {
			t.Errorf("accepted (-want +got):\n%s", diff)
		}
	})
}
