package deadline

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// within returns a context with a deadline, or without one if limit is 0.
func within(t *testing.T, limit time.Duration) context.Context {
	if limit == 0 {
		return t.Context()
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func TestSplitEndsARunAheadOfItsDeadline(t *testing.T) {
	for _, c := range []struct {
		reason             string
		limit, cancelAfter time.Duration
		stopAt, workEndsAt time.Duration
		err                error
	}{
		{"a long run leaves the grace and two spare seconds", time.Minute, time.Hour, 48 * time.Second, 58 * time.Second, nil},
		{"a short run keeps half its time for new writes", 12 * time.Second, time.Hour, 6 * time.Second, 11 * time.Second, nil},
		{"a cancelled run stops at once, and still gets the grace", 0, time.Hour, time.Hour, time.Hour + 10*time.Second, context.Canceled},
		{"a cancellation is an error under a deadline too", time.Minute, time.Second, time.Second, 11 * time.Second, context.Canceled},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(within(t, c.limit))
			defer time.AfterFunc(c.cancelAfter, cancel).Stop()
			start := time.Now()
			stop, work, end := Split(ctx)
			defer end()
			<-stop.Done()
			stopAt := time.Since(start)
			<-work.Done()
			if workEndsAt := time.Since(start); stopAt != c.stopAt || workEndsAt != c.workEndsAt || !errors.Is(Err(stop), c.err) {
				t.Errorf("%s: stopped after %v with %v, and gave up after %v", c.reason, stopAt, Err(stop), workEndsAt)
			}
		})
	}
}

func TestReadsGetAThirdOfTheTime(t *testing.T) {
	for _, c := range []struct {
		reason         string
		limit, elapsed time.Duration
		want           bool
	}{
		{"just before the third is over", time.Minute, 20*time.Second - 1, true},
		{"once it is over", time.Minute, 20 * time.Second, false},
		{"without a deadline there is no limit", 0, 24 * time.Hour, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			mayRead := ReadingTime(within(t, c.limit))
			if time.Sleep(c.elapsed); mayRead() != c.want {
				t.Errorf("%s: got %v", c.reason, !c.want)
			}
		})
	}
}

func TestARunWithADeadlineHardlyWaitsForTheLock(t *testing.T) {
	for _, c := range []struct {
		reason     string
		ctx        context.Context
		wait, want time.Duration
	}{
		{"no deadline", t.Context(), time.Minute, time.Minute},
		{"the host's queue does the waiting", within(t, time.Hour), time.Minute, time.Second},
		{"a shorter wait stays", within(t, time.Hour), 0, 0},
		{"signals count as a deadline", WithManual(t.Context(), Manual{}), time.Minute, time.Second},
	} {
		if got := LockWait(c.ctx, c.wait); got != c.want {
			t.Errorf("%s: got %v, want %v", c.reason, got, c.want)
		}
	}
}

func TestManualFollowsOnlyItsSignals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reading, writing := make(chan struct{}), make(chan struct{})
		stop, work, end := Split(WithManual(t.Context(), Manual{StopReading: reading, StopWriting: writing}))
		defer end()
		mayRead := ReadingTime(stop)
		readBack, endReadBack := BulkReadBack(work)
		defer endReadBack()
		check := func(when string, reads, begins bool) {
			time.Sleep(time.Hour)
			if mayRead() != reads || (stop.Err() == nil) != begins || errors.Join(Err(stop), work.Err(), readBack.Err()) != nil {
				t.Errorf("%s: may read %v, stop %v, work %v, read-back %v", when, mayRead(), context.Cause(stop), work.Err(), readBack.Err())
			}
		}
		check("before any signal", true, true)
		close(reading)
		check("after StopReading", false, true)
		close(writing)
		check("after StopWriting", false, false)
	})
}
