package adminapi

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnUnexpectedReplyIsReadAgainForAWholeStaleness(t *testing.T) {
	const staleness = 64 * time.Second
	for _, c := range []struct {
		reason                  string
		expectedAfter, deadline time.Duration
		// reads are the seconds at which a read is sent.
		reads []float64
		err   error
	}{
		{"an expected reply costs no second read", 0, time.Hour, []float64{0}, nil},
		{"a cache catches up", 3 * time.Second, time.Hour, []float64{0, 1, 4}, nil},
		{"the reply lasts", time.Hour, time.Hour, []float64{0, 1, 4, 16, 64}, nil},
		{"the run ends first", time.Hour, 5 * time.Second, []float64{0, 1, 4}, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			defer cancel()
			var reads []float64
			began := time.Now()
			err := Staleness(staleness).Await(ctx, func() bool {
				reads = append(reads, time.Since(began).Seconds())
				return time.Since(began) >= c.expectedAfter
			})
			if !slices.Equal(reads, c.reads) || !errors.Is(err, c.err) {
				t.Errorf("%s: read at %v with error %v, want %v and %v", c.reason, reads, err, c.reads, c.err)
			}
		})
	}
}

func TestAWriteIsOutlastedByAtMostOneStaleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A negative age is a write by a host whose clock is ahead.
		for age, want := range map[time.Duration]time.Duration{time.Second: 4 * time.Second, time.Hour: 0, -time.Hour: 5 * time.Second} {
			began := time.Now()
			if err := Staleness(5*time.Second).Outlast(t.Context(), began.Add(-age)); err != nil || time.Since(began) != want {
				t.Errorf("at the age of %s: waited %s with error %v, want %s", age, time.Since(began), err, want)
			}
		}
	})
}
