package panics

import (
	"log/slog"
	"strings"
	"testing"
)

func explode() { panic("boom") }

func TestLoggedKeepsTheStackOutOfTheError(t *testing.T) {
	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	if err := Logged(log, func() {}); err != nil || logged.Len() > 0 {
		t.Errorf("got %v and %q without a panic", err, logged.String())
	}
	err := Logged(log, explode)
	if err == nil || err.Error() != "a fault in pulsync; please report it: boom" || !strings.Contains(logged.String(), "panics.explode") {
		t.Errorf("got %v, and the log has %q", err, logged.String())
	}
}

func TestCatch(t *testing.T) {
	if caught := Catch(func() {}); caught != nil {
		t.Errorf("got %+v without a panic", caught)
	}
	if caught := Catch(explode); caught == nil || caught.Cause != "boom" || !strings.Contains(caught.Stack, "panics.explode") {
		t.Errorf("got %+v, want the cause and a stack that names the function", caught)
	}
}
