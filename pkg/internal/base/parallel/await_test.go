package parallel

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAwaitDiscardsOnlyALateValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		discarded := make(chan string, 2)
		await := func(value string) (string, error) {
			return Await(ctx, func() (string, error) {
				time.Sleep(2 * time.Second)
				return value, nil
			}, func(value string) { discarded <- value })
		}
		if got, err := await("in time"); got != "in time" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if got, err := await("late"); got != "" || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %q, %v", got, err)
		}
		if got := <-discarded; got != "late" {
			t.Errorf("discarded %q", got)
		}
	})
}
