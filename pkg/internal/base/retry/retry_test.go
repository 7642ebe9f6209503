package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
)

// onlyTransientError has no IsPermanent method, so it has no say in whether an error is permanent.
type onlyTransientError struct{ error }

func (onlyTransientError) IsTransient() bool { return true }

func TestClassification(t *testing.T) {
	plain := errors.New("plain")
	permanent, transient := retry.Permanent(plain), retry.Transient(plain)
	for name, c := range map[string]struct {
		err                                error
		transient, permanent, byFirstCause bool
	}{
		"nil":                          {nil, false, false, false},
		"unclassified":                 {plain, false, false, false},
		"wrapped permanent":            {fmt.Errorf("run: %w", permanent), false, true, true},
		"wrapped transient":            {fmt.Errorf("run: %w", transient), true, false, false},
		"the outer mark wins":          {retry.Transient(permanent), true, false, false},
		"all parts permanent":          {errors.Join(permanent, permanent), false, true, true},
		"one part unclassified":        {errors.Join(plain, permanent), false, false, true},
		"permanent before transient":   {errors.Join(permanent, transient), false, false, true},
		"transient before permanent":   {errors.Join(transient, permanent), true, false, false},
		"marked after joining":         {retry.Permanent(errors.Join(permanent, plain)), false, true, true},
		"a part with only IsTransient": {errors.Join(onlyTransientError{plain}, permanent), true, false, true},
	} {
		got := [3]bool{retry.IsTransient(c.err), retry.IsPermanent(c.err), retry.IsPermanent(retry.ByFirstCause(c.err))}
		if want := [3]bool{c.transient, c.permanent, c.byFirstCause}; got != want {
			t.Errorf("%s: transient, permanent and permanent by first cause are %v, want %v", name, got, want)
		}
	}
}

func TestAMarkKeepsTheCause(t *testing.T) {
	cause := errors.New("cause")
	for _, mark := range []func(error) error{retry.Permanent, retry.Transient, retry.ByFirstCause} {
		if err := mark(cause); !errors.Is(err, cause) || err.Error() != "cause" {
			t.Errorf("got %v, want the cause", err)
		}
		if err := mark(nil); err != nil {
			t.Errorf("got %v for nil", err)
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if err := retry.Sleep(ctx, 2*time.Second); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %s, want a full sleep", err, time.Since(began))
		}
		if err := retry.Sleep(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 3*time.Second {
			t.Errorf("got %v after %s, want the deadline", err, time.Since(began))
		}
	})
}
