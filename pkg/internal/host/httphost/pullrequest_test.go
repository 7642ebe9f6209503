package httphost

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestPullRequestsMergeByNumberAndHoldUpNoApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := make(chan int, 10)
		h := &host{name: config.GitPush, sources: []config.Source{{Name: "a", Git: &config.Git{}}}, timeout: time.Hour, log: slog.New(slog.DiscardHandler)}
		h.function = trigger.Function{Handle: func(_ context.Context, h trigger.Hint) error {
			began <- h.PullRequest
			time.Sleep(time.Minute)
			return nil
		}}
		run := h.hintHandler()
		ctx, cancel := context.WithTimeout(t.Context(), h.timeout)
		defer cancel()
		for _, number := range []int{1, 2, 3, 2, 0} {
			sent := trigger.Hint{Source: "a", Trigger: trigger.PullRequest, PullRequest: number}
			if number == 0 {
				sent.Trigger = trigger.Push
			}
			ce, _ := sent.CloudEvent()
			go func() { _ = run(ctx, ce) }()
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		var got []int
		for len(began) > 0 {
			got = append(got, <-began)
		}
		if !slices.Equal(got, []int{1, 0, 2, 3}) {
			t.Errorf("began %v", got)
		}
	})
}
