package serve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func pullRequest(number int) trigger.Hint {
	return trigger.Hint{Source: "a", Trigger: trigger.PullRequest, PullRequest: number, Delivery: fmt.Sprint("#", number)}
}

func (b *bench) ran() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.runs)
}

func TestPullRequestsFoldByNumberAndHoldUpNoApply(t *testing.T) {
	onBench(t, func(_ context.Context, h trigger.Hint) error {
		if h.Trigger == trigger.PullRequest {
			time.Sleep(time.Minute)
		}
		return nil
	}, func(b *bench) {
		time.Sleep(time.Second)
		for _, h := range []trigger.Hint{pullRequest(1), pullRequest(2), pullRequest(1)} {
			_ = b.Send(t.Context(), h)
		}
		time.Sleep(time.Second)
		_ = b.Send(t.Context(), trigger.Hint{Source: "a", Trigger: trigger.Push})
		time.Sleep(time.Hour)
		if want := []string{"50ms sweep", "1.05s pull-request#1", "2.05s push", "1m1.05s pull-request#2"}; !slices.Equal(b.ran(), want) {
			b.t.Errorf("got %q", b.ran())
		}
	})
}

func TestPullRequestsAndTheirTriesAreBounded(t *testing.T) {
	onBench(t, func(_ context.Context, h trigger.Hint) error {
		if h.Trigger == trigger.PullRequest {
			return errors.New("the forge is down")
		}
		return nil
	}, func(b *bench) {
		for number := 1; number <= maxReviews+1; number++ {
			if err := b.Send(t.Context(), pullRequest(number)); errors.Is(err, errTooManyReviews) != (number > maxReviews) {
				b.t.Errorf("number %d: %v", number, err)
			}
		}
		time.Sleep(time.Hour)
		if got := len(b.ran()); got != 1+maxReviews*reviewTries {
			b.t.Errorf("%d runs", got)
		}
	})
}
